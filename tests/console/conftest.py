import pytest

from consoles import PASSWORD
from yardwatch.console.accounts import Account, Users


@pytest.fixture(scope="session")
def users(tmp_path_factory):
    file = Users(tmp_path_factory.mktemp("users") / "users.json")
    file.write({"ann": Account.new("operator", PASSWORD), "vic": Account.new("viewer", PASSWORD)})
    return file.path
