"""A team server's tokens, by the URL that issued them."""

from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from zm.base.credentials import Credentials


class Tokens(BaseModel):
    access_token: str
    refresh_token: str | None = None
    client_id: str


class Logins(Credentials):
    def tokens(self, url: str) -> Tokens | None:
        try:
            return Tokens.model_validate(self.get(url))
        except ValidationError:
            return None

    def save(self, url: str, tokens: Tokens, variables: Mapping[str, str] | None = None) -> None:
        self.put(url, tokens.model_dump(), variables)
