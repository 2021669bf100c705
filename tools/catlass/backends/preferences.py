"""A selection's rows, as the C++ statements that tell a registry of them."""

from ..model import Plan


def _literal(text: str) -> str:
    """Octal escapes take three digits and no more, so no text can end the string or run on."""
    safe = (
        chr(b) if (chr(b).isalnum() and b < 128) or chr(b) in "_:" else f"\\{b:03o}"
        for b in text.encode()
    )
    return f'"{"".join(safe)}"'


def preferences(plan: Plan) -> list[str]:
    statements = []
    for choice in plan.choices:
        fields = ", ".join(f"{{{_literal(key)}, {_literal(value)}}}" for key, value in choice.case)
        statements.append(f'registry.Prefer("{choice.kernel}", {choice.threads}, {{{fields}}});')
    return statements
