from contextlib import ExitStack

import pytest
from support.rig import DIALECT_NAMES, Rig


@pytest.fixture
def make_rig(tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Rig(tmp_path, **options))


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture(params=DIALECT_NAMES)
def dialect(request):
    return request.param
