"""Group rollouts for reinforcement learning: several forks of each task, with advantages, as JSON lines.

    python rollouts.py --tasks 8 --group 4 > rollouts.jsonl

The tasks are newly generated telecom ones, so none is in the benchmark. OPENAI_BASE_URL points it at your server.
"""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from statistics import fmean

from openai import AsyncOpenAI

import tauboard
from domains.telecom.compose import generate

#: The weight of partial credit, beside the official reward.
SHAPING = 0.2


async def main(args: Namespace) -> None:
    client = AsyncOpenAI()

    async def user(messages: list[dict], tools: list[dict]) -> object:
        return await client.chat.completions.create(model=args.user, messages=messages, tools=tools, temperature=0)

    async def roll_out(episode: tauboard.Episode) -> tauboard.Episode:
        while not episode.done:
            sent = {"messages": episode.messages, "tools": episode.tools}
            await episode.astep(await client.chat.completions.create(model=args.policy, temperature=1, **sent))
        return episode

    async def roll_out_group(task) -> None:
        start = await tauboard.Episode.astart("telecom", task, user=user)
        group = await asyncio.gather(*(roll_out(start.fork()) for _ in range(args.group)))
        returns = [each.reward + SHAPING * each.result.partial_credit.score for each in group]
        for episode, value in zip(group, returns, strict=True):
            line = {"task_id": task.id, "reward": episode.reward, "advantage": value - fmean(returns)}
            print(json.dumps(line | {"messages": episode.messages, "tools": episode.tools}))

    await asyncio.gather(*map(roll_out_group, generate(args.seed, args.tasks)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="gpt-4.1-mini")
    parser.add_argument("--user", default="gpt-4.1")
    parser.add_argument("--tasks", type=int, default=8)
    parser.add_argument("--group", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    asyncio.run(main(parser.parse_args()))
