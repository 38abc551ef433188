"""mini-swe-agent's own loop and prompts, joined to our model client and our sandbox."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from gammasmith.bench.shell import Shell
from gammasmith.llm import Model, Prompt
from gammasmith.settings import cache_dir

ACTION = r"```mswea_bash_command\s*\n(.*?)\n```"
SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
Message = dict[str, Any]


def _load(module: str) -> Any:
    # On import the package prints a banner, and loads the user's own .env into this process.
    os.environ.update(MSWEA_SILENT_STARTUP="1", MSWEA_GLOBAL_CONFIG_DIR=str(cache_dir() / "mini-swe-agent"))
    return import_module(f"minisweagent.{module}")


@dataclass
class _Model:
    """Text actions, since local servers may lack tool calls. The turns so far go as one message."""

    model: Model
    config: dict[str, Any]

    def query(self, messages: list[Message]) -> Message:
        system, first, *turns = messages
        history = "".join(f"\n\n<{turn['role']}>\n{turn['content']}\n</{turn['role']}>" for turn in turns)
        ending = "\n\nGive the assistant's next response." if turns else ""
        prompt = Prompt(system["content"], first["content"] + history + ending)
        reply = self.model.complete(prompt, f"calls/{self.model.usage.calls + 1}-step")
        actions = _load("models.utils.actions_text").parse_regex_actions(
            "" if reply.cut_off else reply.text,
            action_regex=ACTION,
            format_error_template=self.config["format_error_template"],
            template_kwargs={"finish_reason": "length" if reply.cut_off else "stop"},
        )
        return {"role": "assistant", "content": reply.text, "extra": {"actions": actions}}

    def format_message(self, **fields: Any) -> Message:
        return fields

    def format_observation_messages(self, message: Message, outputs: list[Message], variables: Message) -> Any:
        return _load("models.utils.actions_text").format_observation_messages(
            outputs, observation_template=self.config["observation_template"], template_vars=variables
        )

    def get_template_vars(self) -> Message:
        return {}

    def serialize(self) -> Message:
        return {}


@dataclass
class _Environment:
    shell: Shell
    config: dict[str, Any]

    def execute(self, action: Message) -> Message:
        ran = self.shell.run(action["command"], self.config["env"])
        if ran.exit_code == 0 and ran.log.lstrip().partition("\n")[0].strip() == SUBMIT:
            ending = {"role": "exit", "content": "", "extra": {"exit_status": "Submitted", "submission": ""}}
            raise _load("exceptions").Submitted(ending)
        return {"output": ran.log, "returncode": ran.exit_code, "exception_info": ran.stopped[1] if ran.stopped else ""}

    def get_template_vars(self) -> Message:
        return {"system": platform.system(), "machine": platform.machine(), "release": "", "version": ""}

    def serialize(self) -> Message:
        return {}


def run_agent(task: str, model: Model, shell: Shell, steps: int) -> str:
    """Let the agent work in `shell` for at most `steps` replies. Returns how it ended."""
    configs = _load("config")
    config = configs.get_config_from_spec(configs.builtin_config_dir / "default.yaml")
    agent = _load("agents.default").DefaultAgent(
        _Model(model, config["model"]),
        _Environment(shell, config["environment"]),
        **{**config["agent"], "step_limit": steps, "cost_limit": 0},
    )
    try:
        return str(agent.run(task)["exit_status"])
    finally:
        shell.task.run.write_json("trajectory.json", agent.serialize())
