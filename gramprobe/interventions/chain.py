"""An arm's interventions, applied one after another."""

from collections.abc import Sequence
from itertools import combinations
from pprint import pformat
from typing import Any
from uuid import uuid4

from gramprobe.errors import UserError
from gramprobe.interventions.intervention import Setting
from gramprobe.interventions.specs import CONTROL, Spec, plain_spec
from gramprobe.interventions.step import Step
from gramprobe.user_code import current_command


class Chain:
    """An arm's steps, each of which reads what the one before it wrote.

    Making a chain checks it, and reads no corpus.

    Attributes:
        model: For a control, the chain whose loss of text it matches.
        controls: The steps that remove at random, by the number of the model's step that they match.
    """

    def __init__(self, specs: Sequence[Any], setting: Setting) -> None:
        self.setting, self.steps, self._own_id = setting, list[Step](), uuid4().hex
        self.model: Chain | None = None
        self.controls: dict[int, Step] = {}
        for number, given in enumerate(specs):
            spec = plain_spec(given, allows_null=True)
            if CONTROL in spec:
                self._add_control(number, spec)
            else:
                self.steps.append(Step(spec, setting, sum(s.name in spec for s in self.steps)))
        self._require_workable()

    def _add_control(self, number: int, spec: Spec) -> None:
        """Stand in for a step of the model: make its rewrites, and then lose as many words."""
        self.model = self.model or Chain(spec[CONTROL]["like"], self.setting)
        if number >= len(self.model.steps):
            raise UserError("A control has one intervention for each of the arm that it is `like`.")
        *before, matched = self.model.steps[: number + 1]
        if not matched.only_removes:
            self.steps.append(Step(matched.spec, self.setting, matched.earlier, removes=False))
        self.controls[number] = Step(spec, self.setting, sum(s.only_removes for s in before))
        self.steps.append(self.controls[number])

    def control(self) -> list[Spec] | None:
        """Give the interventions of the arm's control, if any step may remove sentences.

        Whether a user's code does remove any shows only in the changed text's `needs_control`.
        """
        if not any(step.may_remove for step in self.steps):
            return None
        stand_in: Spec = {CONTROL: {"like": [step.spec for step in self.steps]}}
        return [stand_in if step.may_remove else step.spec for step in self.steps]

    @property
    def needs_annotation(self) -> bool:
        """Whether any step reads the annotation."""
        return any(step.says("needs_annotation") for step in self.steps)

    @property
    def needs_tokenizer(self) -> bool:
        """Whether any step moves the model's tokens."""
        return any(step.says("needs_tokenizer") for step in self.steps)

    @property
    def has_users_code(self) -> bool:
        """Whether any step is a user's function or class."""
        return any(step.user_path for step in self.steps)

    @property
    def description(self) -> str:
        """What the arm does, in a phrase."""
        return "; then ".join(step.description for step in self.steps)

    def cache_key(self) -> list[Any]:
        """Give all that the changed text rests on, but for the corpus and the tokenizer.

        A user's code may rest on anything, so its key lasts only as long as the command. Steps
        that draw nothing give all seeds one text.
        """
        # `pformat` sorts the keys, as a run's config does.
        steps = [
            [pformat(step.spec), step.user_path or step.says("identity")] for step in self.steps
        ]
        command = self.has_users_code and (current_command() or self._own_id)
        is_seedless = all(s.says("is_seedless") and s.rate == 1 for s in self.steps)
        return [None if is_seedless and not command else self.setting.seed, steps, command]

    def _require_workable(self) -> None:
        """Refuse a step that wouldn't get what it reads."""
        for step in self.steps:
            if step.says("needs_annotation") and not (
                self.setting.language or self.setting.is_conllu
            ):
                raise UserError(
                    f"`{step.name}` needs annotation here. Add a line such as `language: "
                    "en_core_web_sm` (a spaCy pipeline, or natasha for Russian), or give a CoNLL-U "
                    "corpus."
                )
        for first, later in combinations(self.steps, 2):
            keeps_annotation = first.says("keeps_annotation") or first.only_removes
            if first.says("needs_tokenizer") and not later.says("needs_tokenizer"):
                cause = "Reordered tokens spell no text"
            elif later.says("needs_annotation") and not keeps_annotation:
                cause = f"The annotation no longer fits the text after `{first.name}`"
            else:
                continue
            raise UserError(f"{cause}, so put `{later.name}` before `{first.name}` in the list.")
