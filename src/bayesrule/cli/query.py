"""bayesrule query"""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bayesrule.cli import options
from bayesrule.data.errors import InputError

if TYPE_CHECKING:
    from bayesrule.networks.network import BayesianNetwork


@options.grouped
def query(
    network: Annotated[
        str, Argument(metavar="NETWORK", help="A BIF, XMLBIF, Hugin .net or GeNIe .xdsl file.")
    ],
    target: Annotated[
        str | None,
        Argument(
            metavar="[TARGET]",
            help="The variable to ask about. With none, every variable's posterior.",
        ),
    ] = None,
    more: Annotated[list[str] | None, Argument(metavar="[NAME=STATE]...", hidden=True)] = None,
    *,
    evidence: Annotated[
        list[str] | None,
        Option(metavar="NAME=STATE ...", help="Findings of one case, or of every one in --cases."),
    ] = None,
    cases: Annotated[
        str | None, Option(metavar="FILE", help="Cases whose columns name variables, or -.")
    ] = None,
    output: options.Output = None,
    deciding: options.Deciding,
    formats: options.Formats,
) -> None:
    """Ask a Bayesian network about one case or many."""
    import bayesrule as br
    from bayesrule.cli import models, posteriors
    from bayesrule.cli.inputs import Inputs
    from bayesrule.io.decisions import write_decisions
    from bayesrule.io.formats.output import Output
    from bayesrule.io.network_cases import NetworkCases, one_case

    inputs = Inputs(formats, [cases], [network, deciding.loss], [output])
    destination, loss = Output(output), inputs.loss(deciding.loss)
    model = br.BayesianNetwork.read(network)
    if target is not None and "=" in target and target not in model.nodes:  # a second finding
        more = [target, *(more or ())]
        target = None
    findings = _findings([*(evidence or ()), *(more or ())], model)
    if target is None:
        if unused := options.given(deciding):
            raise InputError(f"{unused[0]} needs a TARGET to decide about.")
        if cases is None:
            posteriors.write_for_case(model, findings, destination)
        else:
            posteriors.write_for_table(model, inputs.cases(cases), findings, destination)
        return
    target = model.variable(target).name
    if cases is None:
        table, features = one_case(findings, target, network)
    else:
        table = inputs.cases(cases)
        features = NetworkCases.of_file(table, model, target, findings)
    classifier = br.NetworkClassifier(model, target, [*features.names, *features.shared])
    rule = models.make_rule(classifier, deciding, loss).solve()
    models.describe_loss(rule, rule.loss_)
    write_decisions(
        rule, table, features, destination, with_risks=models.has_loss(rule), with_unusual=False
    )


def _findings(pairs: list[str], model: "BayesianNetwork") -> dict[str, str]:
    """A name or a state may itself hold an equals sign, as in Age=>=65."""
    from bayesrule.data.names import require_names

    findings = {}
    for pair in pairs:
        cuts = [i for i, sign in enumerate(pair) if sign == "="]
        if not cuts:
            raise InputError(f"Write evidence as NAME=STATE, not {pair!r}.")
        cut = next((i for i in cuts if pair[:i] in model.nodes), cuts[0])
        variable = model.variable(pair[:cut])
        if variable.name in findings:
            raise InputError(f"The evidence names {variable.name!r} twice.")
        owner = f"Variable {variable.name!r}"
        [state] = require_names([pair[cut + 1 :]], variable.states, "state", owner)
        findings[variable.name] = variable.states[state]
    return findings
