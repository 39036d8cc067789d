"""Local stand-ins for JATOS and Pavlovia, modelled on jatos.js 3.7 and on Pavlovia's plugin 2022.1.1."""

import json
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

JATOS = """
var jatos = {};
(() => {
  const ready = fetch("initData").then(async (reply) => (jatos.urlQueryParameters = await reply.json()));
  jatos.onLoad = (callback) => void ready.then(() => callback());
  jatos.submitResultData = async (body) => {
    if (!(await fetch("resultData", { method: "POST", body })).ok) throw "PUT to resultData failed";
  };
  jatos.endStudy = () => (location.href = "../end");
})();
"""
PAVLOVIA = """
var jsPsychPavlovia = class {
  static info = {
    name: "pavlovia",
    parameters: {
      command: { type: jsPsychModule.ParameterType.STRING, default: "init" },
      participantId: { type: jsPsychModule.ParameterType.STRING, default: "PARTICIPANT" },
    },
  };
  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }
  async trial(display, { command, participantId }) {
    const body = command === "finish" ? this.jsPsych.data.get().csv() : "";
    await fetch(command === "finish" ? `results/${participantId}` : "sessions", { method: "POST", body });
    this.jsPsych.finishTrial();
  }
};
"""
COMPONENT = "/publix/run/component/"


class Platform(ThreadingHTTPServer):
    """Serves a folder as both platforms would. `received` has each upload by its name, unless it is `failing`."""

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), lambda *request: _Handler(*request, directory=site))
        self.url, self.query, self.received, self.failing = f"http://127.0.0.1:{self.server_port}", {}, {}, False
        (site / "jatos.js").write_text(JATOS)
        (site / "lib").mkdir()
        (site / "lib" / "jspsych-7-pavlovia-2022.1.1.js").write_text(PAVLOVIA)
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/publix/code":  # JATOS keeps a study link's query, and sends the browser on without it
            self.server.query = dict(parse_qsl(address.query))
            self.reply(302, Location=f"{COMPONENT}start")
        elif address.path == f"{COMPONENT}initData":
            self.reply(200, json.dumps(self.server.query))
        elif address.path == "/publix/run/end":
            self.reply(200, "<!doctype html><p>Finished", **{"Content-Type": "text/html"})
        else:
            self.path = self.path.replace(f"{COMPONENT}start", "/jatos.html").replace(COMPONENT, "/")
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not self.server.failing:
            self.server.received[self.path.removeprefix(COMPONENT).lstrip("/")] = body
        self.reply(503 if self.server.failing else 200)

    def reply(self, status, text="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
