"""Pastes the code of a report's first advice into a job, as the job's author would.

An edit replaces one piece of the job's source. In its new text {0}, {1} and so on are the lines of
the printed code without its comment lines, and {all} is all of them. The code is changed only by
`names`: the job's own names, and its own arguments where the advice says to keep them.
"""

import re
import textwrap
from dataclasses import dataclass, field


@dataclass
class Paste:
    edits: dict[str, str]
    names: dict[str, str] = field(default_factory=dict)


PASTES = {
    "ddp": Paste(
        {
            '    with model.no_sync() if FORM == "nosync" and not updates else '
            "contextlib.nullcontext():\n"
            "        loss = torch.nn.functional.cross_entropy(model(images), labels)\n"
            "        loss.backward()  # site\n": "    {all}\n"
        },
        {
            "steps_optimizer": "updates",
            "loss_of(": "(loss := torch.nn.functional.cross_entropy(",
            "model(x))": "model(images), labels))",
        },
    ),
    # The capture comes in the fourth call, and belongs to start-up.
    "finetune": Paste(
        {
            "tokens, labels = batches[0]\n": "{all}\ntokens, labels = batches[0]\n"
            "for _ in range(3):\n    step(tokens.cuda(), labels.cuda())\n"
        },
        {"optimizer": "optimiser", "parameters(),": "parameters(), 2e-5,"},
    ),
    # The advice says that the first answers take longer.
    "gen": Paste(
        {
            "    return model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)"
            "  # site\n": "    mask = torch.ones_like(prompt)\n"
            "    inputs = dict(inputs=prompt, attention_mask=mask)\n"
            "    {all}\n    return output\n",
            'if FORM == "static":\n    #': "if True:\n    #",
        },
        {"**inputs": "**inputs, **options"},
    ),
    "heat_numba": Paste(
        {
            'if FORM == "pin":\n': "a = old\n{0}\nold, a = a, new\n{0}\nnew = a\nif False:\n",
            "bench.stop(": "a = old\n{1}\nold = a\nbench.stop(",
        }
    ),
    "jaxloop": Paste({'if FORM == "jit":\n': "{all}\nif False:\n"}),
    "lit": Paste(
        {
            "        self.accuracy = torchmetrics.Accuracy(\n"
            '            "multiclass", num_classes=10, validate_args=not EXPERT\n'
            "        )\n": "        {1}\n",
            '            self.log("acc", self.accuracy(logits, labels), prog_bar=True)  # site\n': (
                "            {3}\n"
            ),
            "    def configure_optimizers(self):\n": "    def on_train_epoch_end(self):\n"
            "        {4}\n\n    def configure_optimizers(self):\n"
            "        {0}\n        return optimizer\n",
            "trainer = lightning.Trainer(\n": "arguments = dict(\n",
            "    enable_progress_bar=not EXPERT,\n)\n": ")\n{2}\n",
        },
        {
            "metric": "self.accuracy",
            "model.parameters()": "self.parameters(), 1e-3",
            "=classes": "=10",
            "output, target": "logits, labels",
            "Trainer(": "Trainer(**arguments, ",
        },
    ),
    "loader": Paste(
        {
            "loader = torch.utils.data.DataLoader(\n"
            "    Photos(), batch_size=BATCH, num_workers=14 if FIXED else 4, pin_memory=FIXED\n"
            ")\n": "import os\nfrom torch.utils.data import DataLoader\n{0}\n{1}\n{2}\n",
            'loss.item():.3f}")\n': 'loss.item():.3f}")\n{3}\n',
        },
        {"dataset, batch_size": "Photos(), BATCH"},
    ),
    "ode": Paste({"torch.manual_seed(0)\n": "{all}\ntorch.manual_seed(0)\n"}, {"device": "DEVICE"}),
    "recompile": Paste(
        {
            '@torch.compile(dynamic=FORM == "dynamic")\n': "",
            "def batch_of(": "{all}\n\n\ndef batch_of(",
        },
        {"function": "block"},
    ),
}


def renamed(code: str, names: dict[str, str]) -> str:
    for old, new in names.items():
        whole = r"\b" * old[0].isalpha() + re.escape(old) + r"\b" * old[-1].isalpha()
        code, count = re.subn(whole, new, code)
        if count == 0:
            raise ValueError(f"the printed code has no {old!r}")
    return code


def pasted(job: str, source: str, code: str) -> str:
    """Raises ValueError if the code is not the one that the job's edits were written for."""
    paste = PASTES[job]
    lines = [line for line in renamed(code, paste.names).splitlines() if not line.startswith("#")]
    unused = set(range(len(lines)))

    def fill(match: re.Match[str]) -> str:
        indent, key = match.groups()
        chosen = range(len(lines)) if key == "all" else [int(key)]
        if max(chosen, default=0) >= len(lines):
            raise ValueError("the printed code is too short")
        unused.difference_update(chosen)
        return textwrap.indent("\n".join(lines[i] for i in chosen), indent)

    for old, new in paste.edits.items():
        if source.count(old) != 1:
            raise ValueError(f"{job}.py does not have {old!r} once")
        source = source.replace(old, re.sub(r"( *)\{(all|\d)\}", fill, new))
    if unused:
        raise ValueError(f"line {min(unused) + 1} of the printed code has no place in {job}.py")
    return source
