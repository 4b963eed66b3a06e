"""Solidity: what is defined, and what each call means."""

import pytest

from tests.support.graphs import defined, graph_of
from tests.support.typed import linked

VAULT = {
    "remappings.txt": "@kit/=lib/kit/src/\n",
    "lib/kit/src/Sums.sol": """
        library Sums {
            function half(uint256 n) internal returns (uint256) {}
            function half(bytes32 n) internal returns (bytes32) {}
        }
    """,
    "src/Base.sol": """
        interface IToken { function pay(address to) external; }
        contract Owned {
            event Moved(address to);
            error Denied();
            modifier onlyOwner() { _; }
            constructor(address owner) {}
            function hook() internal virtual {}
        }
        contract Paused is Owned { function hook() internal virtual override {} }
    """,
    "src/Other.sol": "contract Stranger { function hook() public {} }",
}


def test_definitions():
    assert defined(graph_of(VAULT), "src/Base.sol") == {
        **dict.fromkeys(("Owned", "Paused"), "contract"),
        **dict.fromkeys(("IToken.pay", "Owned.onlyOwner", "Owned.hook", "Paused.hook"), "method"),
        **dict.fromkeys(("Owned.Moved", "Owned.Denied"), "type"),
        "IToken": "interface",
        "Owned.constructor": "constructor",
    }


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("function f() public onlyOwner { super.hook(); }", ["Owned.onlyOwner", "Paused.hook"]),
        ("function f() public { emit Moved(a); revert Denied(); }", ["Owned.Moved", "Owned.Denied"]),
        ("constructor() Owned(msg.sender) {}", ["Owned", "Owned.constructor"]),
        ("function f() public { new Owned(a); }", ["Owned", "Owned.constructor"]),
        ("function f(address a) public { Owned(a); IToken(a).pay{value: 1}(a); }", ["IToken.pay"]),
        ("mapping(address => IToken[]) all; function f() public { all[a][0].pay(a); }", ["IToken.pay"]),
        ("using Maths for uint256; function f(uint256 n) public { n.half(); }", ["Sums.half:2"]),
        ("function f(bytes32 n) public { Maths.half(n); }", ["Sums.half:3"]),
        ("function f(uint256 n) public { n.half(); new Stranger(); }", []),
        ("function f() public { new All.Paused(a); }", ["Paused", "Owned.constructor"]),
    ],
)
def test_a_call(member, expected):
    head = 'import "./Base.sol"; import * as All from "src/Base.sol"; import {Sums as Maths} from "@kit/Sums.sol";'
    source = f"{head}\ncontract Vault is Owned, Paused {{ {member} }}"
    assert linked({**VAULT, "src/Vault.sol": source}, "src/Vault.sol") == set(expected)
