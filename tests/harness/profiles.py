"""Reading profiles: grouptop's JSON symbols and folded stacks."""
import subprocess


def symbol(frame, name):
    found = [each for each in frame["symbols"] if each["name"] == name]
    assert len(found) == 1, f"{len(found)} symbols are {name!r}, among {[each['name'] for each in frame['symbols']]}"
    return found[0]


def share(frame, name, member=0, half="children"):
    """A function's part of a member's total, in percent; 0 if it has none."""
    cost = sum(each[half][member] for each in frame["symbols"] if each["name"] == name)
    return 100 * cost / frame["total"]["self"][member]


def folded(text):
    """Costs by stack, as tuples of names, outermost first."""
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    stacks = {tuple(stack.split(";")): int(cost) for stack, cost in lines}
    assert len(stacks) == len(lines), "a stack is written twice"
    return stacks


def path_share(stacks, *path):
    """The percentage of the cost whose stacks have these functions, one directly below the other."""
    def has_path(stack):
        return any(stack[at:at + len(path)] == path for at in range(len(stack)))

    return 100 * sum(cost for stack, cost in stacks.items() if has_path(stack)) / sum(stacks.values())


def line_of(source, comment):
    """The number of the one line of a file that has this comment."""
    [number] = [number for number, text in enumerate(source.read_text().splitlines(), 1) if f"/* {comment} */" in text]
    return number


def line_share(frame, function, number, half="self"):
    """A line's part of the first member's total, in percent."""
    cost = sum(each[half][0] for each in symbol(frame, function)["lines"] if each["line"] == number)
    return 100 * cost / frame["total"]["self"][0]


def compile_c(path, text, *flags, compiler="cc"):
    """Builds a program from this text, which is kept beside it."""
    path.with_suffix(".c").write_text(text)
    subprocess.run([compiler, "-O1", *flags, "-o", path, path.with_suffix(".c")], check=True, cwd=path.parent)
    return path
