"""Descriptions of options, of combinations and of the calculation, shared by the page and the command."""

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.translation import gettext as _

from inventory.common.language import number
from inventory.common.terms import Length, long_date
from inventory.needs import Need, equivalent
from planner.fit.combinations import AddedLine, Choice, Combination, Kind, lines_of
from planner.fit.options import Option
from planner.fit.result import FitResult, Verdict, asked_gpu_hours


def headline(result: FitResult) -> str:
    """The answer in a few words. `near` is called close only if an option is."""
    if result.verdict == Verdict.FITS:
        return _("Yes, that fits.")
    if result.is_close:
        return _("Not an exact fit, but close.")
    if any(each.kind == Kind.SPLIT for each in result.combinations):
        return _("Not in one block, but as a split.")
    if result.combinations:
        return (
            _("Not as asked, but as another ramp.") if result.need.ramp else _("Not at once, but as a ramp.")
        )
    return _("Only a much larger commitment fits.") if result.options else _("Nothing listed fits yet.")


def title_of(choice: Choice, need: Need) -> str:
    if not isinstance(choice, Combination):
        return changes_in_words(choice, instead_of_ramp=bool(need.ramp))
    first, last = choice.lines[0], choice.lines[-1]
    if choice.kind == Kind.SPLIT:
        text = _("Split %(count)s GPUs over %(blocks)d blocks")
        return text % {"count": number(choice.count), "blocks": choice.fabrics}
    return _("Ramp from %(first)s to %(count)s GPUs on %(day)s") % {
        "first": number(first.count),
        "count": number(choice.count),
        "day": long_date(last.term.start),
    }


def caution_for(choice: Choice, result: FitResult) -> str:
    """What a customer must know before choosing this, if anything."""
    if not isinstance(choice, Combination):
        return describe_commitment(choice, result)
    place, sentences = result.need.place, [separate_fabrics(choice.fabrics)]
    if outside := sum(line.count for line in choice.lines if not place.covers(line.block.region)):
        text = _("%(count)s of the GPUs are outside %(place)s.")
        sentences.append(text % {"count": number(outside), "place": place})
    return " ".join(filter(None, sentences))


def separate_fabrics(count: int) -> str:
    if count == 1:
        return ""
    return _(
        "These are %(count)s separate fabrics. "
        "That suits serving and separate jobs, but not one training run."
    ) % {"count": apnumber(count)}


def describe_commitment(option: Option, result: FitResult) -> str:
    """Say how much more than was asked for an option commits to, if that is more than twice."""
    if not (times := result.overcommitment(option)):
        return ""
    return _(
        "This commits you to %(times)s times the GPU-hours that you asked for: %(hours)s, not %(asked)s."
    ) % {
        "times": number(round(times, 1 if times >= 2.1 else 3), "g"),
        "hours": number(option.count * option.term.hours),
        "asked": number(asked_gpu_hours(result.need, option.gpu)),
    }


def changes_in_words(option: Option, *, instead_of_ramp: bool = False) -> str:
    """Describe the changes, such as "Start on 1 September 2027, take 64 GPUs"."""
    phrases = [_describe_change(change, option, instead_of_ramp) for change in option.changes]
    text = ", ".join(phrases) or _("as requested")
    return text[0].upper() + text[1:]


def _describe_change(change: str, option: Option, instead_of_ramp: bool) -> str:
    match change:
        case "start":
            return _("start on %(day)s") % {"day": long_date(option.term.start)}
        case "term" if option.length == option.block.min_term:
            return _("take the minimum term of %(length)s") % {"length": option.length}
        case "term":
            return _("take %(length)s") % {"length": option.length}
        case "count" if instead_of_ramp:
            return _("take %(count)s GPUs for the whole term") % {"count": number(option.count)}
        case "count":
            return _("take %(count)s GPUs") % {"count": number(option.count)}
        case "gpu":
            return _("use your backup, %(gpu)s") % {"gpu": option.gpu}
    return _("run in %(region)s") % {"region": option.block.region}


def calculation_steps(need: Need, choices: list[Choice]) -> list[str]:
    """Explain how the number of GPUs, the hours and each total were calculated."""
    term, size = need.term, need.gpu.per_machine
    whole = need.count_of(need.gpu)
    steps = [
        _("A machine has %(size)d %(gpu)s, so %(requested)s GPUs take %(machines)s × %(size)d = %(whole)s.")
        % {
            "size": size,
            "gpu": need.gpu,
            "requested": number(need.count),
            "machines": number(whole // size),
            "whole": number(whole),
        },
        _("The term of %(length)s runs from %(term)s: %(days)s days, or %(hours)s hours.")
        % {"length": need.length, "term": term, "days": number(term.days), "hours": number(term.hours)},
    ]
    for choice in choices:
        steps += [_describe_total(line) for line in lines_of(choice) if line.price]
        if isinstance(choice, Combination) and choice.total:
            totals = " + ".join(str(line.total) for line in choice.lines)
            steps.append(f"{title_of(choice, need)}: {totals} = {choice.total}.")
            if isinstance(choice.lines[-1], AddedLine):
                steps.append(_("GPUs that are added in the same block take the rate of the whole term."))
    return steps


def _describe_total(option: Option) -> str:
    text = _("%(block)s: %(count)s GPUs × %(hours)s hours × %(price)s = %(total)s.") % {
        "block": option.block,
        "count": number(option.count),
        "hours": number(option.term.hours),
        "price": option.price,
        "total": option.total,
    }
    if months := option.block.rate_reached_by(option.term.whole_months):
        return _("%(sum)s That is its rate from %(length)s.") % {"sum": text, "length": Length(months)}
    return text


def backup_working(need: Need) -> str:
    """Explain how many backup GPUs equal the first choice. Empty if the need has no backup."""
    gpu, other = need.gpu, need.backup_gpu
    if other is None:
        return ""
    same = equivalent(gpu=gpu, count=need.count, other=other)
    figures = {
        "count": need.count,
        "memory": gpu.memory_gb,
        "other_memory": other.memory_gb,
        "for_memory": same.for_memory,
        "compute": gpu.bf16_tflops,
        "other_compute": other.bf16_tflops,
        "for_compute": same.for_compute,
        "same": same.count,
    }
    text = _(
        "%(same)s %(other)s are equivalent to %(count)s %(gpu)s. The same memory takes %(for_memory)s "
        "(%(count)s × %(memory)s GB ÷ %(other_memory)s GB), and the same BF16 compute %(for_compute)s "
        "(%(count)s × %(compute)s ÷ %(other_compute)s TFLOPS). We round the larger up to whole machines."
    ) % ({name: number(figure) for name, figure in figures.items()} | {"gpu": gpu, "other": other})
    if need.backup_count:
        return _("%(explanation)s We look for %(count)s, from the count that you gave.") % {
            "explanation": text,
            "count": number(need.count_of(other)),
        }
    return text
