import json
import subprocess
import sys


def test_bad_requests_get_one_line_and_the_server_goes_on(tmp_path):
    requests = [
        "not json",
        "[]",
        {"id": 1, "call": "eval"},
        {"id": 2, "call": "pose", "arguments": {"wrong": 1}},
        {"id": 3, "call": "open_avatar", "arguments": {"output": str(tmp_path / "a"), "path": str(tmp_path)}},
        {"id": 4, "call": "pose", "arguments": {"name": "sitting"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "shellsplat.server"], text=True, **pipes) as server:
        replies = []
        for request in requests:
            print(request if isinstance(request, str) else json.dumps(request), file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline()))
        server.stdin.close()
        assert server.wait(30) == 0
    assert [len(reply["error"].splitlines()) for reply in replies[:-1]] == [1] * 5
    assert "left_knee" in replies[-1]["result"]["quats"]
