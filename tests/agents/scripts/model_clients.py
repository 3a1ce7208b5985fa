"""The official client libraries, with no setting of their own. Six calls succeed, then four fail."""

import anthropic, openai

claude, gpt = anthropic.Anthropic(max_retries=0), openai.OpenAI(max_retries=0)
ask = {"messages": [{"role": "user", "content": "?"}], "max_tokens": 9}


def messages(model):
    with claude.messages.stream(model=model, **ask) as stream:
        return stream.get_final_text()


def chat(model):
    stream = gpt.chat.completions.create(model=model, stream=True, stream_options={"include_usage": True}, **ask)
    return "".join(choice.delta.content for chunk in stream for choice in chunk.choices)


answers = [
    claude.messages.create(model="m", **ask).content[0].text,
    messages("m"),
    gpt.chat.completions.create(model="m", **ask).choices[0].message.content,
    chat("m"),
    gpt.responses.create(model="m", input="?").output_text,
    list(gpt.responses.create(model="m", input="?", stream=True))[-1].response.output_text,
]
assert answers == ['42, "usage": {"input_tokens": 0}'] * 6, answers

for call in messages, chat:
    try:
        raise SystemExit(call("busy"))
    except (anthropic.RateLimitError, openai.RateLimitError) as error:
        assert error.response.headers["retry-after"] == "7" and "slow down" in str(error)
    try:
        raise SystemExit(f"a cut stream looked whole: {call('cut')}")
    except Exception as error:
        assert "incomplete" in f"{error} {error.__cause__}", repr(error)

open("answer", "w").write("42")
