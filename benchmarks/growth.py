"""How the time to scan for secrets and to parse commands grows on repetitive input."""

from benchmarks.measure import check_at_most, measure_median_seconds, print_metrics
from dig_tag.loaders.sessions.shell import parse_command_line
from dig_tag.loaders.sessions.steps import ShellExecution
from dig_tag.loaders.sessions.verdicts import evaluate_checks
from dig_tag.model.secret_detection import find_secrets

SECRET_FRAGMENTS = [
    "token=",
    "password=a1",
    "secret_",
    "secret PASSWORD=test ",
    "token_ghp_aaaaaaaaaaaaaaaa-",
    "://a:b",
    "eyJaaaaaaaa",
    "\\",
    "password: \\",
    'keys":["',
    "name: password ",
    "mysql -",
    "cookie: a=",
    "a,password\n",
    "-----BEGIN PRIVATE KEY-----\n",
]
SHELL_FRAGMENTS = [
    "pytest && ",
    "pytest|",
    "a=(",
    "`2>&1a ",
    "$(",
    "} >f ",
    "cat <<E\nx\nE\n",
    "cat <<E ",
]
MAX_GROWTH = 30  # For ten times the input. Quadratic time would give 100.


def scan_for_secrets(text):
    list(find_secrets(text.encode()))


def evaluate_command_line(text):
    evaluate_checks(ShellExecution(text, "error", 1), parse_command_line.__wrapped__(text))


def measure_growth(operation, fragment):
    small, large = (
        measure_median_seconds(lambda count=count: operation(fragment * count), 3)
        for count in (500, 5000)
    )
    return check_at_most(large / max(small, 0.003), MAX_GROWTH)  # Shorter timings are noise.


def main():
    cases = {scan_for_secrets: SECRET_FRAGMENTS, evaluate_command_line: SHELL_FRAGMENTS}
    print_metrics(
        {
            operation.__name__: {text: measure_growth(operation, text) for text in fragments}
            for operation, fragments in cases.items()
        }
    )


if __name__ == "__main__":
    main()
