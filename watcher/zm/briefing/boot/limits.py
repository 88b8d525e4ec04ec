"""How large a boot briefing may be."""

from dataclasses import dataclass

from zm.briefing.budget import Budget, utf8_bytes

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Limits:
    memories: int = 30
    tokens: int = 4096  # Of the text below the manifest. Every format holds the same memories.

    @property
    def budget(self) -> Budget:
        return Budget(self.tokens * _BYTES_PER_TOKEN, utf8_bytes)

    @property
    def memory_size(self) -> int:
        return max(self.budget.share(0.15), 120)
