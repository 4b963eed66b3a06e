"""As much GraphQL as the loopback forges need. An object is a dict; a field with arguments is a function in it."""

import json
import re

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\.\.\.|-?\w+|[^\s,]')


class FieldError(Exception):
    """It makes its field null, and the rest is still answered."""

    def __init__(self, kind, message):
        self.kind, self.message = kind, message


class Invalid(Exception):
    pass


def connection(items, most, first=None, last=None, after=None):
    """`most` is the server's own size of a page."""
    if not 1 <= (first or last or 1) <= 100:
        raise Invalid("A page has 1 to 100 records.")
    start = max(0, len(items) - last) if last else int(after or 0)
    end = start + (last or min(first or most, most))
    info = {"hasNextPage": end < len(items), "endCursor": str(end)}
    return {"nodes": items[start:end], "totalCount": len(items), "pageInfo": info}


def execute(root, text, variables):
    try:
        query = _Query(text, variables or {})
        data = query.value(root, query.operation, [])
    except Invalid as error:
        return {"errors": [{"message": str(error)}]}
    return {"data": data} | ({"errors": query.errors} if query.errors else {})


class _Query:
    def __init__(self, text, variables):
        self.tokens, self.variables = _TOKEN.findall(text)[::-1], variables
        self.fragments, self.errors = {}, []
        while self.tokens:
            header = []
            while self.tokens[-1] != "{":
                header.append(self.tokens.pop())
            if header[:1] == ["fragment"]:
                self.fragments[header[1]] = (header[3], self._selections())
            else:
                self.declared = {header[index + 1] for index, token in enumerate(header) if token == "$"}
                self.used = set()
                self.operation = self._selections()
                if self.declared != self.used:
                    raise Invalid(f"Variables are undeclared or unused: {self.declared ^ self.used}")

    def _takes(self, token):
        return self.tokens[-1] == token and self.tokens.pop()

    def _selections(self):
        found = []
        self.tokens.pop()
        while not self._takes("}"):
            if self._takes("..."):
                found.append((self.tokens.pop(), self._selections()) if self._takes("on") else self.tokens.pop())
                continue
            alias = name = self.tokens.pop()
            name = self.tokens.pop() if self._takes(":") else name
            arguments = self._pairs(")") if self._takes("(") else {}
            found.append((alias, name, arguments, self._selections() if self.tokens[-1] == "{" else None))
        return found

    def _pairs(self, end):
        pairs = {}
        while not self._takes(end):
            name, _ = self.tokens.pop(), self.tokens.pop()
            pairs[name] = self._literal()
        return pairs

    def _literal(self):
        token = self.tokens.pop()
        if token == "$":
            self.used.add(name := self.tokens.pop())
            return self.variables.get(name)
        if token == "[":
            return [self._literal() for _ in iter(lambda: self._takes("]"), "]")]
        if token == "{":
            return self._pairs("}")
        return json.loads(token) if re.match(r'["\d-]|(true|false|null)$', token) else token

    def value(self, thing, selections, path):
        if isinstance(thing, list):
            return [self.value(item, selections, [*path, index]) for index, item in enumerate(thing)]
        if thing is None or selections is None:
            return thing
        answer = {}
        for selection in selections:
            selection = self.fragments[selection] if isinstance(selection, str) else selection
            if len(selection) == 2:
                answer |= self.value(thing, selection[1], path) if thing["__typename"] == selection[0] else {}
                continue
            alias, name, arguments, inner = selection
            if name not in thing:
                raise Invalid(f"Field '{name}' doesn't exist at {path}")
            try:
                found = thing[name](**arguments) if callable(thing[name]) else thing[name]
                answer[alias] = self.value(found, inner, [*path, alias])
            except FieldError as error:
                answer[alias] = None
                self.errors.append({"type": error.kind, "path": [*path, alias], "message": error.message})
        return answer
