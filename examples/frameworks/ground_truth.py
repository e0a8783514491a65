"""The deliveries and task actions of a program, recorded by the program itself without spans."""

from dataclasses import dataclass, field


@dataclass
class GroundTruth:
    # Each item is (sender, recipient, kind).
    deliveries: list[tuple[str, str, str]] = field(default_factory=list)
    # Each item is (agent, action, goal or result).
    actions: list[tuple[str, str, str]] = field(default_factory=list)

    def record_request(self, agent: str, request: str) -> None:
        self.actions.append((agent, "asked", request))

    def record_answer(self, agent: str, answer: str) -> None:
        self.actions.append((agent, "answered", answer))

    def record_delegation(self, sender: str, recipient: str, job: str) -> None:
        self.deliveries.append((sender, recipient, "delegation"))
        self.actions.append((sender, "opened", job))

    def record_reply(self, sender: str, recipient: str, result: str) -> None:
        self.deliveries.append((sender, recipient, "reply"))
        self.actions.append((sender, "completed", result))

    def record_handoff(self, sender: str, recipient: str) -> None:
        self.deliveries.append((sender, recipient, "handoff"))

    def record_message(self, sender: str, recipient: str) -> None:
        self.deliveries.append((sender, recipient, "message"))
