"""What the tests do in a browser that Playwright cannot drive, in terms of WebDriver's commands."""

from tests.serving import eventually

CONTROL, ENTER, ESCAPE, DOWN = "\ue009", "\ue007", "\ue00c", "\ue015"


class WebDriver:
    def ask(self, command, **parameters):
        """Sends a command, and returns its value."""
        raise NotImplementedError

    def value(self, expression):
        return self.ask("ExecuteScript", script=f"return {expression}", args=[])

    def until(self, expression):
        eventually(lambda: self.value(f"Boolean({expression})"), 60)

    def find(self, selector):
        """Waits for it."""
        return next(iter(self.ask("FindElement", using="css selector", value=selector).values()))

    def click(self, selector):
        self.ask("ElementClick", id=self.find(selector))

    def act(self, kind, *actions):
        self.ask("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def type(self, text):
        self.act("key", *({"type": way, "value": key} for key in text for way in ("keyDown", "keyUp")))

    def click_at(self, x, y):
        presses = ({"type": way, "button": 0} for way in ("pointerDown", "pointerUp"))
        self.act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)}, *presses)

    def zoom_in(self):
        self.act("key", {"type": "keyDown", "value": CONTROL})
        self.act("wheel", {"type": "scroll", "x": 200, "y": 100, "deltaX": 0, "deltaY": -100})
        self.ask("ReleaseActions")
