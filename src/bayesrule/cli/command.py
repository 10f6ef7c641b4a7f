"""What every command does around its own work."""

from collections import defaultdict
from typing import Any  # Typer's versions disagree on where Click's classes live

from typer.core import TyperCommand

from bayesrule.cli.startup import import_scikit_learn


class Command(TyperCommand):
    def invoke(self, ctx: Any) -> object:
        import_scikit_learn()
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Under a heading for each task, in plain text. Typer's own panels need Rich."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.capitalize()}s"
                sections[vars(parameter).get("rich_help_panel") or usual].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
