"""The configuration of a language model, which is called through pydantic-ai."""

import logging
import os
from dataclasses import dataclass, field
from typing import Literal

from pydantic_ai import exceptions, messages, models
lazy from pydantic_ai.models.openai import OpenAIChatModel
lazy from pydantic_ai.providers.openai import OpenAIProvider

from dig_tag.errors import BadInput

log = logging.getLogger("dig_tag")


@dataclass
class Llm:
    """A model and its request settings.

    `model` is a pydantic-ai model or its name or, with `base_url`, a name at that OpenAI-compatible
    server. `actions` is `tools`, or `json` for a model that cannot call tools; any other value
    raises BadInput. `price` is in US dollars per million input and output tokens, and defaults to
    that of genai-prices. `timeout` (seconds) and `max_tokens` apply to one request, which is
    repeated up to `retries` times after a rate limit or an outage.
    """

    model: str | models.Model
    base_url: str | None = None
    actions: Literal["tools", "json"] = "tools"
    price: tuple[float, float] | None = None
    timeout: float = 120
    retries: int = 2
    max_tokens: int = 4096
    _has_warned_of_price: bool = field(default=False, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.actions not in ("tools", "json"):
            raise BadInput(f"actions must be tools or json, not {self.actions!r}")

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.model_name

    def create_client(self) -> models.Model:
        """A client is bound to one event loop, so each loop creates its own."""
        if not isinstance(self.model, str):
            return self.model
        if self.base_url is None:
            try:
                return models.infer_model(self.model)
            except (exceptions.UserError, ImportError, ValueError) as error:
                raise BadInput(f"cannot use the model {self.model}: {error}") from None
        # The provider's default, OPENAI_API_KEY, must not be sent to another server.
        api_key = os.environ.get("DIG_TAG_MODEL_KEY", "none")
        return OpenAIChatModel(self.model, provider=OpenAIProvider(self.base_url, api_key))

    def compute_cost(self, response: messages.ModelResponse) -> float | None:
        usage = response.usage
        if self.price:
            return (usage.input_tokens * self.price[0] + usage.output_tokens * self.price[1]) / 1e6
        if usage.cost is not None:
            return float(usage.cost)
        try:
            return float(response.cost().total_price)
        except LookupError, ValueError:
            if not self._has_warned_of_price:
                log.warning(
                    "%s has no known price, so cost is not limited; give --price", self.name
                )
            self._has_warned_of_price = True
            return None
