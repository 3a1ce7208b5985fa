"""A scripted model on port 8000 that speaks Messages, Chat Completions and Responses.

Usage: model_server.py LOG [CERTIFICATE]. It writes a line of JSON to LOG for each request.
The model's name picks what goes wrong: `busy`, `locked`, `cut` or `large`. A request with tools gets a call of
the first: each line after `RUN: ` in its prompt in turn, and then the line that ends a task.
"""

import hashlib, http.server, itertools, json, re, ssl, sys

calls, log = itertools.count(1), None


def messages(model, text, sent, received):
    usage = {"input_tokens": sent - 60, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 10}
    start = {"id": "m", "type": "message", "role": "assistant", "model": model}
    whole = {**start, "content": [{"type": "text", "text": text}], "usage": {**usage, "output_tokens": received}}
    return whole, [
        {"type": "message_start", "message": {**start, "content": [], "usage": {**usage, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": received}},
        {"type": "message_stop"},
    ]


def completions(model, text, sent, received):
    usage = {"prompt_tokens": sent, "completion_tokens": received, "prompt_tokens_details": {"cached_tokens": 50}}
    message = {"role": "assistant", "content": text}
    return {"model": model, "choices": [{"index": 0, "message": message}], "usage": usage}, [
        {"model": model, "choices": [{"index": 0, "delta": message}], "usage": None},
        {"model": model, "choices": [], "usage": usage},
    ]


def responses(model, text, sent, received):
    usage = {"input_tokens": sent, "output_tokens": received, "input_tokens_details": {"cached_tokens": 50}}
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
    whole = {"model": model, "output": output, "usage": usage}
    return whole, [
        {"type": "response.created", "response": {"model": model, "output": [], "usage": None}},
        {"type": "response.output_text.delta", "delta": text},
        {"type": "response.completed", "response": whole},
    ]


def tool_call(request):
    commands = re.findall("^RUN: (.*)", request["messages"][1]["content"], re.MULTILINE)
    commands.append("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    step = sum(message["role"] == "assistant" for message in request["messages"])
    function = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps({"command": commands[step]})}
    return {"content": f"Step {step + 1}.", "tool_calls": [{"id": f"t{step}", "type": "function", "function": function}]}


class Model(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request, call = json.loads(body or "{}"), next(calls)
        model, sent, received = request.get("model"), 1000 + call, 100 + call
        key = self.headers["x-api-key"] or self.headers["Authorization"]
        entry = {"path": self.path, "host": self.headers["Host"], "key": key, "sha256": hashlib.sha256(body).hexdigest()}
        print(json.dumps({**entry, "input_tokens": sent, "output_tokens": received}), file=log, flush=True)
        if model == "busy":
            return self.answer(429, '{"error": {"message": "slow down"}}', {"Retry-After": "7"})
        if model == "locked":
            return self.answer(401, '{"error": {"message": "wrong key"}}', {})

        text = "x" * 50_000_000 if model == "large" else '42, "usage": {"input_tokens": 0}'
        whole, events = globals()[self.path.split("?")[0].split("/")[-1]](model, text, sent, received)
        if "tools" in request:
            whole["choices"][0]["message"].update(tool_call(request))
        if not request.get("stream"):
            return self.answer(200, json.dumps(whole), {})
        if "choices" in whole and not request.get("stream_options"):
            events.pop()
        self.head(200, {"Content-Type": "text/event-stream; charset=utf-8", "Transfer-Encoding": "chunked"})
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            chunk = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if model == "cut":
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_DELETE = do_POST

    def head(self, status, headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def answer(self, status, text, headers):
        self.head(status, {"Content-Type": "application/json", "Content-Length": len(text), **headers})
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


server = Server(("127.0.0.1", 8000), Model)
if sys.argv[2:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
log = open(sys.argv[1], "w")
server.serve_forever()
