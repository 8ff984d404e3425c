import re

from tests import viewing


def test_a_trial_is_downloaded_as_one_file_by_those_who_may_open_it(client, store):
    trial = store(viewing.booking_run()).trials.get(number=1)
    address = f"/trials/{trial.pk}/report.html"
    assert f'href="{address}"' in client.get(trial.get_absolute_url()).text
    response = client.get(address)
    assert response["Content-Disposition"] == f'attachment; filename="trial-{trial.pk}.html"'
    assert "Wrong argument." in response.text
    assert set(re.findall(r'(?:href|src)="([^#].*?)"', response.text)) == {"data:,"}
    hidden = store(viewing.booking_run(model="scripted-private"), public=False).trials.first()
    assert client.get(f"/trials/{hidden.pk}/report.html").status_code == 404
