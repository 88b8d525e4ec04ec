"""Any server that speaks OpenAI's chat completions, such as Ollama or llama.cpp."""

import ipaddress
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from zm.base.errors import InvalidInput
from zm.base.redaction import redact
from zm.base.text import clip, one_line, printable
from zm.learning.asking.provider import PATIENCE_SECONDS, SYSTEM_PROMPT, ProviderFailed, Tick

if TYPE_CHECKING:
    import httpx

KEY_VARIABLE = "ZM_LEARN_API_KEY"

_MOST_ANSWER_TOKENS = 4000  # A small model can go on for ever.
_OPENAI_HOST = "api.openai.com"


class Endpoint:
    # A local server may cut a request to a context of 4,096 tokens, and say nothing.
    request_characters = 8000

    def __init__(self, url: str, model: str | None, environment: Mapping[str, str]) -> None:
        try:
            parts = urlsplit(url)
            self._host, _ = parts.hostname or "", parts.port
        except ValueError:
            raise InvalidInput("That is not a URL. Give one such as http://localhost:11434/v1.") from None
        if not self._host or parts.username or parts.query:
            raise InvalidInput(f"Give a plain URL, such as http://localhost:11434/v1, and any key in {KEY_VARIABLE}.")
        if parts.scheme == "http" and not _is_nearby(self._host):
            raise InvalidInput(f"Over http, anyone on the way to {self._host} could read the text. Use https.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._url, self._model, self._takes_schema = f"{parts.scheme}://{parts.netloc}{path}", model, True
        names = [KEY_VARIABLE, "SSL_CERT_FILE", *(["OPENAI_API_KEY"] if self._host == _OPENAI_HOST else [])]
        names += [] if _is_nearby(self._host) else ["HTTPS_PROXY", "https_proxy"]
        self.own = self.variables = {name: environment[name] for name in names if environment.get(name)}

    @property
    def destination(self) -> str:
        return self._url + (f" (model {self._model})" if self._model else "")

    def check(self) -> None:
        """The server need not be running yet."""

    def chooses_provider(self) -> bool:
        return KEY_VARIABLE in self.own

    def objection(self, checkout: str) -> None:
        return None

    def ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        import httpx

        answer: Future[str] = Future()

        def exchange() -> None:
            try:
                answer.set_result(self._complete(http, request, schema))
            except Exception as error:
                answer.set_exception(error)

        try:
            with self._client() as http:
                # A model can be silent for minutes, and meanwhile this thread must be able to call it off.
                threading.Thread(target=exchange, daemon=True).start()
                while True:
                    with suppress(TimeoutError):
                        return answer.result(0.2)
                    tick()
        except (httpx.HTTPError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise ProviderFailed(f"{self._url} cannot be reached: {cause}. Check that the server runs.") from None

    def _client(self) -> "httpx.Client":
        import httpx

        key = self.own.get(KEY_VARIABLE) or self.own.get("OPENAI_API_KEY")
        certificates = self.own.get("SSL_CERT_FILE")
        return httpx.Client(
            base_url=self._url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(PATIENCE_SECONDS, connect=10),
            proxy=self.own.get("HTTPS_PROXY") or self.own.get("https_proxy"),
            verify=ssl.create_default_context(cafile=certificates) if certificates else True,
            trust_env=False,
        )

    def _complete(self, http: "httpx.Client", request: str, schema: Mapping[str, Any]) -> str:
        self._model = self._model or self._only_model(http)
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": request}],
        }
        if self._takes_schema:
            form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
            limit = {"max_tokens": _MOST_ANSWER_TOKENS} if _is_nearby(self._host) else {}
            body |= {"response_format": form, **limit}
        response = http.post("chat/completions", json=body)
        if response.status_code in (400, 422) and self._takes_schema and "context" not in response.text:
            self._takes_schema = False
            return self._complete(http, request, schema)
        if response.is_success:
            with suppress(ValueError, LookupError, TypeError):
                return str(response.json()["choices"][0]["message"]["content"])
        remedies = {401: f"Set {KEY_VARIABLE}, and run `zm learn on` again.", 429: "It is tried again later."}
        remedy = "Lower learnRequestChars." if "context" in response.text else "Check the URL and --model."
        said = clip(one_line(redact(printable(response.text[:2000]))), 200)
        raise ProviderFailed(
            f"{self._url} answered {response.status_code}: {said} {remedies.get(response.status_code, remedy)}"
        )

    def _only_model(self, http: "httpx.Client") -> str:
        """A server that lists no models has one, and takes any name for it."""
        names = []
        with suppress(ValueError, LookupError, TypeError):
            names = [str(each["id"]) for each in http.get("models").json()["data"]]
        if len(names) > 1:
            choices = clip(one_line(printable(", ".join(names))), 200)
            raise ProviderFailed(
                f"{self._url} has several models. Run `zm learn on` with --model and one of: {choices}"
            )
        return names[0] if names else "default"


def _is_nearby(host: str) -> bool:
    """Returns whether the host is this machine, or on its own network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))
