"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    """One decorator that adds the options in this order."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(
            f"it takes numbers with commas between them, such as 2,6, not {text!r}."
        ) from None


def _names(text: str) -> list[str]:
    return [part.strip().lower() for part in text.split(",")]


def margins_option(default: str) -> Decorator:
    return click.option(
        "--margins",
        type=lambda text: text if text in ("auto", "ranks") else _names(text),
        default=default,
        metavar="X,Y",
        help="auto or ranks; or for each series one of those, norm, expon, lognorm, gamma, gev, genpareto "
        "and pearson3.",
    )


def fitting_options(family: str | None) -> Decorator:
    """The keywords of `dc.fit`, with this default `family`."""
    families = "independence, gaussian, student, clayton, gumbel, frank, joe"
    return together(
        click.option(
            "--family",
            type=_names,
            default=family,
            show_default=family or "frank",
            metavar="A,B",
            help=f"Some of {families}, which together are auto, and bb1.",
        ),
        click.option(
            "--method",
            type=click.Choice(["mle", "itau"]),
            default="mle",
            help="Likelihood, or Kendall's tau.",
        ),
        click.option(
            "--criterion", type=click.Choice(["aic", "bic"]), default="aic", help="The lowest wins."
        ),
        click.option("--min-samples", default=20, metavar="N", help="The fewest pairs for a fit."),
        click.option("--standard-error", is_flag=True, help="Add theta_se."),
        click.option("--goodness", is_flag=True, help="Add the distance from the empirical copula."),
    )


def _marks(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[float] | None:
    """As `missing` takes them."""
    if not given:
        return None
    return [mark for text in given if text.lower() != "none" for mark in numbers(text)]


missing_option = click.option(
    "--missing",
    multiple=True,
    callback=_marks,
    metavar="N|none",
    help="A number that marks missing values, such as -9999, where the file does not say so.",
)

anonymous_option = click.option("--anonymous", is_flag=True, help="Read a public bucket without credentials.")
