"""The dynamics view: the simulator's rigid body as a roll of tape, a hung wheel and a phone."""

from pathlib import Path

from midge.numerics.spatial import ZERO
from midge_host.simulator import scenes
from midge_host.simulator.clock import RATE
from midge_host.simulator.library import SimulatorRuntime
from midge_host.viewer.history import History
from midge_host.viewer.messages import Message
from midge_host.viewer.view import Answer, Seen, View

_SIZES = {  # m
    "tape": {"radii": scenes.TAPE_RADII, "width": scenes.TAPE_WIDTH},
    "wheel": {"radius": scenes.WHEEL_RADIUS, "axle": scenes.WHEEL_AXLE},
    "phone": {"sides": scenes.PHONE_SIZE},
}
_SPANS = {"tape": 4.0, "wheel": 4.0, "phone": 20.0}  # s on the charts
_SAMPLES = 400  # in a span
_PHONE_AXES = ("long axis, x", "middle axis, y", "short axis, z")
_LARGEST_DISTURBANCE = 1.0  # rad/s
_LONGEST_FALL = 20.0  # m, after which the tape is dropped again, still turning


class DynamicsView(View):
    PERIOD = 0.01
    PERIODS_IN_STEP = 2

    def __init__(self) -> None:
        super().__init__(speed=1.0, is_running=True)
        self._runtime = SimulatorRuntime(Path(scenes.__file__))
        self._scene, self._disturbance = "tape", 0.02
        self._reset()
        self.commands |= {"scene": self._choose, "disturbance": self._disturb}

    def close(self) -> None:
        self._runtime.close()

    def _reset(self) -> None:
        self._periods = 0
        self._past = History[Answer]("spins", _SAMPLES)
        if self._scene == "tape":
            self._bodies = {"In free fall": scenes.tape_roll()}
        elif self._scene == "wheel":
            self._bodies = {"Spun": scenes.hung_wheel(), "Not spun": scenes.hung_wheel(0.0)}
        else:
            self._bodies = {
                f"About its {name}": scenes.phone(axis, disturbance=self._disturbance)
                for axis, name in enumerate(_PHONE_AXES)
            }

    def _advance(self) -> None:
        self._periods += 1
        for scene in self._bodies.values():
            self._runtime.call(scene.run, round(self.PERIOD * RATE))
            if scene.body.position.z < -_LONGEST_FALL:
                scene.body.position = scene.body.velocity = ZERO
        if self._periods % round(_SPANS[self._scene] / _SAMPLES / self.PERIOD) == 0:
            spins = [_spin(scene) for scene in self._bodies.values()]
            self._past.add({"time": self._periods * self.PERIOD, "bodies": spins})

    def _describe(self, seen: Seen) -> Answer:
        return {
            "time": self._periods * self.PERIOD,
            "past": self._past.news(seen),
            "span": _SPANS[self._scene],
            "scene": self._scene,
            "size": _SIZES[self._scene],
            "disturbance": self._disturbance,
            "bodies": [_body(name, scene) for name, scene in self._bodies.items()],
        }

    def _choose(self, message: Message) -> None:
        self._scene = message.choice("scene", _SIZES)
        self.start_again()

    def _disturb(self, message: Message) -> None:
        self._disturbance = message.number("disturbance", 0.0, _LARGEST_DISTURBANCE)
        self.start_again()


def _spin(scene: scenes.Scene) -> Answer:
    return {"attitude": scene.body.attitude, "rates": scene.body.angular_velocity}


def _body(name: str, scene: scenes.Scene) -> Answer:
    body = scene.body
    return {
        "name": name,
        "fallen": -body.position.z,
        **_spin(scene),
        "inertia": (body.inertia.x.x, body.inertia.y.y, body.inertia.z.z),
        "energy": scene.energy(),
        "momentum": body.angular_momentum(),
    }
