"""A participant who talks to the routes directly."""

import random
import secrets

from benchmarks.server_load import any_response


class Caller:
    def __init__(self, client, name, session=1):
        self.client, self.name, self.token, self.rng = client, name, secrets.token_hex(32), random.Random(name)
        self.session, self.view, self.seen = session, None, []

    def post(self, route, **content):
        caller = {"participant": self.name, "session": self.session, "token": self.token}
        reply = self.client.post(f"/api/{route}", json=caller | content)
        if reply.status_code == 200:
            self.view = reply.json()["view"]
        return reply

    def response(self, **changes):
        return {"number": self.view["number"], **any_response(self.view, self.rng), **changes}

    def respond(self, **changes):
        self.seen.append(self.view)
        return self.post("respond", **self.response(**changes))

    def play(self, until="done"):
        if self.view is None:
            self.post("join").raise_for_status()
        while self.view["stage"] != until:
            self.respond().raise_for_status()
        return self
