"""Each rule and refusal of the shop's tools, in 2024 and since."""

import pytest

from tests.domains.desks import Desk

ADDRESS = {"address1": "1 Elm St", "address2": "", "city": "Troy", "country": "USA", "state": "NY", "zip": "12180"}


def variant(item_id, price, available=True):
    return {"item_id": item_id, "options": {"style": item_id}, "available": available, "price": price}


def moved(kind, amount, method):
    return {"transaction_type": kind, "amount": amount, "payment_method_id": method}


def order(order_id, status, *history):
    items = [
        {"product_id": "P1", "item_id": "mug", "price": 10.1, "options": {"style": "mug"}},
        {"product_id": "P2", "item_id": "hat", "price": 20.0, "options": {"style": "hat"}},
    ]
    history = list(history or [moved("payment", 30.1, "card")])
    return {"order_id": order_id, "user_id": "ann", "status": status, "items": items, "payment_history": history}


MUGS = [variant("mug", 10.1), variant("big-mug", 12.3), variant("gold-mug", 99.0), variant("old-mug", 1.0, False)]
HATS = [
    variant("hat", 20.0),
    variant("fez", 20.334),
    variant("beret", 20.5),
    variant("cap", 15.0),
    variant("top-hat", 25.0),
]
ORDERS = [
    order("open", "pending"),
    order("edited", "pending (item modified)"),
    order("done", "delivered"),
    order("gifted", "pending", moved("payment", 30.1, "gift")),
    order("split", "pending", moved("payment", 20.1, "card"), moved("payment", 10.0, "gift")),
    order("unpaid", "pending", moved("refund", 30.1, "card")),
]
DATABASE = {
    "products": {
        "P1": {"name": "Mug", "variants": {each["item_id"]: each for each in MUGS}},
        "P2": {"name": "Hat", "variants": {each["item_id"]: each for each in HATS}},
    },
    "users": {
        "ann": {
            "name": {"first_name": "Ann", "last_name": "Lee"},
            "email": "Ann@example.com",
            "address": {"zip": "10001"},
            "payment_methods": {
                "card": {"source": "credit_card"},
                "paypal": {"source": "paypal"},
                "gift": {"source": "gift_card", "balance": 5.0},
                "rich": {"source": "gift_card", "balance": 100.0},
            },
        }
    },
    "orders": {each["order_id"]: each for each in ORDERS},
}

CANCEL, EXCHANGE, RETURN = "cancel_pending_order", "exchange_delivered_order_items", "return_delivered_order_items"
SWAP, REPAY, REDIRECT = "modify_pending_order_items", "modify_pending_order_payment", "modify_pending_order_address"
MOVE, FIND = "modify_user_address", "find_user_id_by_name_zip"
SOUND = {
    CANCEL: {"order_id": "open", "reason": "no longer needed"},
    EXCHANGE: {"order_id": "done", "item_ids": ["mug"], "new_item_ids": ["big-mug"], "payment_method_id": "card"},
    RETURN: {"order_id": "done", "item_ids": ["mug", "hat"], "payment_method_id": "card"},
    SWAP: {"order_id": "open", "item_ids": ["mug"], "new_item_ids": ["big-mug"], "payment_method_id": "card"},
    REPAY: {"order_id": "open", "payment_method_id": "paypal"},
    REDIRECT: {"order_id": "open", **ADDRESS},
    MOVE: {"user_id": "ann", **ADDRESS},
    FIND: {"first_name": "aNN", "last_name": "lEE", "zip": "10001"},
}


def sound(tool, **changes):
    return SOUND.get(tool, {}) | changes


@pytest.fixture(params=["2024", "2025", "2026"])
def desk(request):
    return Desk("retail", request.param, DATABASE)


@pytest.fixture
def now():
    return Desk("retail", "2026", DATABASE)


@pytest.fixture
def old():
    return Desk("retail", "2024", DATABASE)


TOO_DEAR = {"new_item_ids": ["gold-mug"], "payment_method_id": "gift"}


@pytest.mark.parametrize(
    ("tool", "change", "words"),
    [
        *[(FIND, {field: "x"}, "User not found") for field in ("first_name", "last_name", "zip")],
        ("find_user_id_by_email", {"email": "x"}, "User not found"),
        *[(tool, {"user_id": "x"}, "User not found") for tool in ("get_user_details", MOVE)],
        ("get_product_details", {"product_id": "x"}, "Product not found"),
        *[
            (tool, {"order_id": "x"}, "Order not found")
            for tool in ("get_order_details", CANCEL, EXCHANGE, RETURN, SWAP, REPAY, REDIRECT)
        ],
        *[(CANCEL, {"order_id": key}, "Non-pending order cannot be cancelled") for key in ("done", "edited")],
        (CANCEL, {"reason": "too dear"}, "Invalid reason"),
        (EXCHANGE, {"order_id": "open"}, "Non-delivered order cannot be exchanged"),
        (RETURN, {"order_id": "open"}, "Non-delivered order cannot be returned"),
        *[(tool, {"order_id": "done"}, "Non-pending order cannot be modified") for tool in (SWAP, REPAY, REDIRECT)],
        (SWAP, {"order_id": "edited"}, "Non-pending order cannot be modified"),
        *[(tool, {"payment_method_id": "x"}, "Payment method not found") for tool in (EXCHANGE, RETURN, SWAP, REPAY)],
        (REPAY, {"order_id": "split", "payment_method_id": "x"}, "Payment method not found"),
        *[
            (tool, {"new_item_ids": ["old-mug"]}, "New item old-mug not found or available")
            for tool in (EXCHANGE, SWAP)
        ],
        (EXCHANGE, TOO_DEAR, "Insufficient gift card balance to pay for the price difference"),
        (SWAP, TOO_DEAR, "Insufficient gift card balance to pay for the new item"),
        (REPAY, {"payment_method_id": "gift"}, "Insufficient gift card balance to pay for the order"),
        (SWAP, {"item_ids": ["mug", "mug"]}, "mug not found"),
        (SWAP, {"new_item_ids": []}, "The number of items to be exchanged should match"),
        *[
            (REPAY, {"order_id": key}, "There should be exactly one payment for a pending order")
            for key in ("split", "unpaid")
        ],
        (REPAY, {"payment_method_id": "card"}, "The new payment method should be different from the current one"),
        *[(RETURN, {"item_ids": ids}, "Some item not found") for ids in (["cap"], ["mug", "mug"])],
    ],
)
def test_refusals_that_2024_begins_in_lower_case(now, old, tool, change, words):
    assert now.refusal(tool, **sound(tool, **change)) == f"Error: {words}"
    assert old.refusal(tool, **sound(tool, **change)) == f"Error: {words[0].lower()}{words[1:]}"


@pytest.mark.parametrize(
    ("tool", "change", "words", "words_in_2024"),
    [
        (EXCHANGE, {"item_ids": ["cap"]}, "Number of cap not found.", "cap not found"),
        (
            EXCHANGE,
            {"new_item_ids": []},
            "The number of items to be exchanged should match.",
            "the number of items to be exchanged should match",
        ),
        (EXCHANGE, {"new_item_ids": ["cap"]}, "Variant not found", "new item cap not found or available"),
        (SWAP, {"new_item_ids": ["cap"]}, "Variant not found", "new item cap not found or available"),
        (
            RETURN,
            {"payment_method_id": "paypal"},
            "Payment method should be the original payment method",
            "payment method should be either the original payment method or a gift card",
        ),
    ],
)
def test_refusals_that_2024_words_differently(now, old, tool, change, words, words_in_2024):
    assert now.refusal(tool, **sound(tool, **change)) == f"Error: {words}"
    assert old.refusal(tool, **sound(tool, **change)) == f"Error: {words_in_2024}"


def test_look_ups(desk):
    assert desk.answer(FIND, **SOUND[FIND]) == desk.answer("find_user_id_by_email", email="aNN@example.com") == "ann"
    assert list(desk.answer("list_all_product_types").items()) == [("Hat", "P2"), ("Mug", "P1")]
    assert desk.answer("get_order_details", order_id="done")["status"] == "delivered"
    assert desk.answer("get_product_details", product_id="P2")["name"] == "Hat"
    assert desk.answer("get_user_details", user_id="ann")["email"] == "Ann@example.com"


def test_only_2026_looks_up_an_item(now):
    assert now.answer("get_item_details", item_id="cap")["price"] == 15.0
    assert now.refusal("get_item_details", item_id="P1") == "Error: Item not found"
    earlier = Desk("retail", "2025", DATABASE)
    assert earlier.refusal("get_item_details", item_id="cap") == "Error: Tool 'get_item_details' not found."


@pytest.mark.parametrize("reason", ["no longer needed", "ordered by mistake"])
def test_cancelling_refunds_each_payment_and_credits_a_gift_card(desk, reason):
    assert desk.changes(CANCEL, order_id="split", reason=reason) == {
        "users.ann.payment_methods.gift.balance": 15.0,
        "orders.split.status": "cancelled",
        "orders.split.cancel_reason": reason,
        "orders.split.payment_history[2]": moved("refund", 20.1, "card"),
        "orders.split.payment_history[3]": moved("refund", 10.0, "gift"),
    }


def test_an_exchange_is_only_requested_and_may_be_for_the_same_item(desk):
    both = {"item_ids": ["mug", "hat"], "new_item_ids": ["mug", "cap"], "payment_method_id": "rich"}
    assert desk.changes(EXCHANGE, order_id="done", **both) == {
        "orders.done.status": "exchange requested",
        "orders.done.exchange_items": ["hat", "mug"],
        "orders.done.exchange_new_items": ["cap", "mug"],
        "orders.done.exchange_payment_method_id": "rich",
        "orders.done.exchange_price_difference": -5.0,
    }


def test_an_exchanges_difference_and_a_gift_cards_balance_are_rounded_to_cents(desk):
    fez = {"item_ids": ["hat"], "new_item_ids": ["fez"], "payment_method_id": "gift"}
    assert desk.answer(EXCHANGE, order_id="done", **fez)["exchange_price_difference"] == 0.33
    assert desk.changes(SWAP, order_id="open", **fez)["users.ann.payment_methods.gift.balance"] == 4.67


@pytest.mark.parametrize("method", ["card", "gift"])
def test_a_return_is_only_requested_to_the_first_method_or_a_gift_card(desk, method):
    assert desk.changes(RETURN, **sound(RETURN, payment_method_id=method)) == {
        "orders.done.status": "return requested",
        "orders.done.return_items": ["hat", "mug"],
        "orders.done.return_payment_method_id": method,
    }


@pytest.mark.parametrize(
    ("new", "price", "kind", "amount", "balance"),
    [("top-hat", 25.0, "payment", 5.0, 0.0), ("beret", 20.5, "payment", 0.5, 4.5), ("cap", 15.0, "refund", 5.0, 10.0)],
)
def test_a_swap_settles_the_difference_at_once(desk, new, price, kind, amount, balance):
    assert desk.changes(SWAP, order_id="open", item_ids=["hat"], new_item_ids=[new], payment_method_id="gift") == {
        "users.ann.payment_methods.gift.balance": balance,
        "orders.open.status": "pending (item modified)",
        "orders.open.items[1].item_id": new,
        "orders.open.items[1].price": price,
        "orders.open.items[1].options.style": new,
        "orders.open.payment_history[1]": moved(kind, amount, "gift"),
    }


def test_a_swap_rounds_a_gift_cards_balance_but_not_the_payment(desk):
    changed = desk.changes(SWAP, **sound(SWAP, payment_method_id="gift"))
    assert changed["users.ann.payment_methods.gift.balance"] == 2.8
    assert changed["orders.open.payment_history[1]"]["amount"] == 2.200000000000001


def test_every_swapped_item_gets_the_last_ones_price_and_options_except_in_2024(now, old):
    def items(desk):
        swapped = desk.answer(SWAP, **sound(SWAP, item_ids=["mug", "hat"], new_item_ids=["big-mug", "cap"]))
        return [(item["item_id"], item["price"], item["options"]["style"]) for item in swapped["items"]]

    assert items(now) == [("big-mug", 15.0, "cap"), ("cap", 15.0, "cap")]
    assert items(old) == [("big-mug", 12.3, "big-mug"), ("cap", 15.0, "cap")]


def test_only_2024_swaps_an_item_for_itself(now, old):
    same = sound(SWAP, new_item_ids=["mug"])
    assert now.refusal(SWAP, **same) == "Error: The new item id should be different from the old item id"
    assert old.answer(SWAP, **same)["payment_history"][1] == moved("refund", 0.0, "card")


def test_swapping_nothing_refunds_a_zero_that_is_whole_only_in_2024(now, old):
    nothing = sound(SWAP, item_ids=[], new_item_ids=[])
    assert [repr(each.answer(SWAP, **nothing)["payment_history"][1]["amount"]) for each in (now, old)] == ["0.0", "0"]


def test_another_payment_method_pays_and_the_first_is_refunded(desk):
    assert desk.changes(REPAY, order_id="gifted", payment_method_id="rich") == {
        "users.ann.payment_methods.rich.balance": 69.9,
        "users.ann.payment_methods.gift.balance": 35.1,
        "orders.gifted.payment_history[1]": moved("payment", 30.1, "rich"),
        "orders.gifted.payment_history[2]": moved("refund", 30.1, "gift"),
    }


@pytest.mark.parametrize("tool", [REPAY, REDIRECT])
def test_2024_locks_an_order_once_its_items_change(now, old, tool):
    assert now.changes(tool, **sound(tool, order_id="edited"))
    assert old.refusal(tool, **sound(tool, order_id="edited")) == "Error: non-pending order cannot be modified"


def test_addresses_are_replaced(desk):
    assert desk.changes(REDIRECT, **SOUND[REDIRECT]) == {"orders.open.address": ADDRESS}
    desk.answer(MOVE, **SOUND[MOVE])
    assert desk.answer("get_user_details", user_id="ann")["address"] == ADDRESS


@pytest.mark.parametrize("tool", [MOVE, REDIRECT])
def test_only_2024_takes_a_number_in_an_address(now, old, tool):
    assert now.refusal(tool, **sound(tool, zip=12180)) == "Error: zip must be a string, not 12180"
    assert old.answer(tool, **sound(tool, zip=12180))["address"]["zip"] == 12180
