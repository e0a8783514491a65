import json
import random

import pytest

from dig_tag.model.secret_detection import find_secrets, may_contain_secret
from dig_tag.model.secrets import Redactor
from tests.secret_samples import (
    LOOKALIKE_TEMPLATES,
    SECRET_TEMPLATES,
    expand_template,
    expand_templates,
    find_leaked_values,
)

SECRETS = expand_templates(SECRET_TEMPLATES)
LOOKALIKES = expand_templates(LOOKALIKE_TEMPLATES)
RANDOM_KEY, OTHER_KEY, PASSWORD = expand_template("«a36» «a36» «w»").values


def redact_value(value):
    return Redactor(lambda: b"key").redact_record(value)


def redact_nested_json(text, depth):
    """Redact `text` encoded as JSON `depth` times, check idempotence, and decode the result."""
    for _ in range(depth):
        text = json.dumps({"output": text, "exit_code": 0})
    redacted = redact_value(text)
    assert redact_value(redacted) == redacted
    for _ in range(depth):
        redacted = json.loads(redacted)["output"]
    return redacted


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("context", ["{}", "$ cat notes\n{}\ndone"], ids=["alone", "in-output"])
def test_secrets_are_redacted(depth, context):
    leaks = [
        sample.template
        for sample in SECRETS
        if find_leaked_values(sample, redact_nested_json(context.format(sample.text), depth))
    ]
    assert leaks == []


@pytest.mark.parametrize("depth", range(3))
def test_lookalikes_are_unchanged(depth):
    texts = [sample.text for sample in LOOKALIKES] + ["half a pair \ud800, sk-short"]
    assert [text for text in texts if redact_nested_json(text, depth) != text] == []


@pytest.mark.parametrize(
    "template",
    [
        "Server=db;Pwd=«p12»;Encrypt=yes",
        "https://host/?user=a&password=«w»&ssl=true",
        "postgres://app:«=a/b@c123»@db:5432/main?owner=a",
        "connect(password=«w»)",
        "The password is «w».",
        "<password>«w»</password>",
        "Cookie: theme=dark; sid=«a32»; lang=en",
        "id,password,role⏎1,«w»,admin⏎2,«p14»,user",
        "token=«a900» next",
    ],
)
def test_only_the_secret_is_replaced(template):
    sample = expand_template(template)
    data = sample.text.encode()
    assert [data[start:end].decode() for start, end in find_secrets(data)] == sample.values


def test_a_field_name_identifies_its_value_and_distinct_secrets_stay_distinct():
    redacted = redact_value(
        {"api_key": RANDOM_KEY, "token": OTHER_KEY, "secret": [RANDOM_KEY], "n": 2**70}
    )
    assert redacted["api_key"] == redacted["secret"][0] != redacted["token"]
    assert RANDOM_KEY not in str(redacted) and redacted["n"] == 2**70


@pytest.mark.parametrize(
    "value",
    [
        {"env": [{"name": "DB_PASS", "value": PASSWORD}]},
        {"Name": "/prod/db/password", "Type": "SecureString", "Value": PASSWORD},
        {"command": ["psql", "--password", PASSWORD]},
        {"passwords": ["", PASSWORD]},
        {"password": f'a"b {PASSWORD}'.replace(" ", "")},
        {"headers": {"Authorization": f"Bearer {PASSWORD}"}},
        {"http.request.header.cookie": [f"session={PASSWORD}"]},
    ],
)
def test_structured_values_are_redacted(value):
    assert PASSWORD not in str(redact_value(value))


def test_a_harmless_name_and_value_pair_is_unchanged():
    value = {"token": RANDOM_KEY, "env": [{"name": "RELEASE", "value": PASSWORD}]}
    assert redact_value(value)["env"] == value["env"]


def test_mixed_fragments_keep_json_valid_and_pass_the_prefilter():
    rng = random.Random(0)
    texts = [sample.text for sample in SECRETS + LOOKALIKES]
    for _ in range(1500):
        fragments = [text[: rng.randint(1, len(text) + 20)] for text in rng.choices(texts, k=3)]
        document = json.dumps({fragments[0]: fragments[1], "n": 12345678, "items": fragments})
        assert json.loads(redact_value(document))["n"] == 12345678
        for fragment in fragments:
            if any(find_secrets(fragment.encode())):
                assert may_contain_secret(json.dumps([fragment]).encode()), fragment
