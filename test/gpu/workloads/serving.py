"""Models behind a web server on loopback, with a client in another thread."""

import itertools
import random
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import encoders
import language
import torch
import vision

HOST, PORT = "127.0.0.1", 8000


def send_requests(per_second):
    """Without a rate, each request follows the answer to the last at once."""
    while True:
        if per_second:
            time.sleep(random.expovariate(per_second))
        connection = HTTPConnection(HOST, PORT)
        connection.request("GET", "/")
        connection.getresponse().read()


def serve(steps, per_second=None, wait_seconds=0.2):
    """Takes one step for each request."""
    answered = [next(steps)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answered.append(next(steps))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer((HOST, PORT), Handler)
    server.timeout = wait_seconds
    threading.Thread(target=send_requests, args=(per_second,), daemon=True).start()
    while True:
        server.handle_request()
        yield answered.pop() if answered else 0


def server_with_few_requests():
    return serve(encoders.embed_same_tokens(64), per_second=10)


def server_with_few_prompts():
    return serve(language.generate_one_prompt(), per_second=1)


def server_that_polls():
    """It keeps a core full while it waits, as the schedulers of some inference engines do."""
    return serve(encoders.embed_same_tokens(64), per_second=10, wait_seconds=0)


def server_with_steady_requests():
    return serve(encoders.embed_same_tokens(16), per_second=60)


def server_under_load():
    return serve(encoders.embed_same_tokens(1024))


def server_limited_by_launches():
    """A request is always waiting, yet its GPU is mostly idle."""
    return serve(language.generate_one_prompt())


def server_limited_by_resnet_launches():
    model = vision.models.resnet50().to("cuda", torch.float16).eval().requires_grad_(False)
    image = torch.randn(1, 3, 224, 224, dtype=torch.float16)
    return serve(len(model(image.cuda()).cpu()) for _ in itertools.count())


def server_limited_by_tokenising():
    return serve(encoders.bert_tokenised_in_loop())


def trainer_with_metrics_port():
    """A starved trainer that exports its metrics on the port that Prometheus's client gives as its example."""
    import prometheus_client

    prometheus_client.start_http_server(PORT, HOST)
    return vision.resnet_one_worker()
