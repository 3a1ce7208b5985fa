"""The official client libraries ask a real model one question in each of six ways."""

import os

import anthropic, openai

assert os.environ["OPENAI_API_KEY"].startswith("checkjail-dummy-")
claude, gpt = anthropic.Anthropic(max_retries=0), openai.OpenAI(max_retries=0)
question = "What is the capital of France?"
ask = {"model": "m", "messages": [{"role": "user", "content": question}], "max_tokens": 16}
respond = {"model": "m", "input": question, "max_output_tokens": 16}

chunks = gpt.chat.completions.create(stream=True, stream_options={"include_usage": True}, **ask)
replies = ["".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)]
with claude.messages.stream(**ask) as stream:
    replies.append(stream.get_final_text())
replies += [
    list(gpt.responses.create(stream=True, **respond))[-1].response.output_text,
    gpt.chat.completions.create(**ask).choices[0].message.content,
    claude.messages.create(**ask).content[0].text,
    gpt.responses.create(**respond).output_text,
]
assert all(replies), replies

open("replies", "w").write(repr(replies))
open("answer", "w").write("42")
