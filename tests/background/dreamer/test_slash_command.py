import threading

from support.scripted_model import Call, calls

from longthread.agents import slash


def test_a_quick_answer_is_shown(dreamer, monkeypatch):
    monkeypatch.setattr(slash, "_DREAM_PATIENCE", 120)
    assert "There is no task 'nap;ls'" in slash.answer("dream", "s", "nap;ls")


def test_a_slow_run_outlives_the_command(dreamer, model, monkeypatch):
    monkeypatch.setattr(slash, "_DREAM_PATIENCE", 0)
    started, popen = [], slash.subprocess.Popen
    (memory,) = dreamer.remember("tabs pls")
    answered = threading.Event()
    rewrite = Call("rewrite", {"id": memory, "text": "Use tabs.", "reason": "Clearer."})
    model.play(lambda request: answered.wait(120) and calls(rewrite), "Done.")
    dreamer.use(model)
    with monkeypatch.context() as patch:
        patch.setattr(slash.subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[0])
        assert "goes on in the background" in slash.answer("dream", "s", "curate")
    answered.set()
    assert started[0].wait(120) == 0
    assert dreamer.memory(memory).text == "Use tabs."
