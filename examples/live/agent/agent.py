"""The smallest useful agent: one shell tool, over OpenAI's Chat Completions or Anthropic's Messages."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

TOOL = {"name": "bash", "description": "Run a shell command in the repository."}
ARGUMENTS = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
MOST_CHARACTERS = 10_000


def shell(command):
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    result = f"exit status {done.returncode}\n{done.stdout.decode(errors='replace')[:MOST_CHARACTERS]}"
    print(f"$ {command}\n{result}")
    return result


def post(url, headers, **body):
    data = json.dumps({"model": os.environ["WMTPUB_MODEL"], **body}).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json", **headers})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def openai(messages):
    """Take one turn. Gives the messages that answer the model's tool calls."""
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    tools = [{"type": "function", "function": {**TOOL, "parameters": ARGUMENTS}}]
    messages.append(post(url, headers, messages=messages, tools=tools)["choices"][0]["message"])
    calls = {c["id"]: json.loads(c["function"]["arguments"]) for c in messages[-1].get("tool_calls") or []}
    return [
        {"role": "tool", "tool_call_id": n, "content": shell(call["command"])} for n, call in calls.items()
    ]


def anthropic(messages):
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    tools = [{**TOOL, "input_schema": ARGUMENTS}]
    blocks = post(url, headers, messages=messages, tools=tools, max_tokens=4096)["content"]
    messages.append({"role": "assistant", "content": blocks})
    calls = {block["id"]: block["input"]["command"] for block in blocks if block["type"] == "tool_use"}
    results = [{"type": "tool_result", "tool_use_id": n, "content": shell(call)} for n, call in calls.items()]
    return [{"role": "user", "content": results}] if results else []


if __name__ == "__main__":
    turn = {"openai": openai, "anthropic": anthropic}[os.environ["WMTPUB_API"]]
    conversation = [{"role": "user", "content": Path(os.environ["WMTPUB_BRIEF"]).read_text()}]
    while answers := turn(conversation):
        conversation += answers
