"""The program that does a study's runs, one after another: `python -m ... SOCKET_FD PARENT_PID`."""

import pickle

from steadyhand.plugins.studies.compare.runs import attempt
from steadyhand.runtime.advisors.channel import Kind, frame
from steadyhand.runtime.advisors.child import messages, step_back

if __name__ == "__main__":
    channel = step_back(niceness=0)  # its advisors step back from it in turn
    for request in messages(channel):
        result = attempt(pickle.loads(request.body))
        channel.sendall(frame(Kind.ADVICE, body=result.to_json().encode()))
