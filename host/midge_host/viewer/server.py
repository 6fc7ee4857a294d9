"""Serves the page's files, and passes each of its messages on to be answered."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler

from midge_host.viewer.listener import LOOPBACK
from midge_host.viewer.messages import LARGEST_MESSAGE, MalformedError, Message
from midge_host.viewer.view import Seen

Ask = Callable[[Message, Seen], "Future[str]"]

MOST_TABS = 32

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@contextmanager
def serving(listener: socket.socket, ask: Ask) -> Iterator[None]:
    """In a thread of its own, so that the page loads while the firmware is compiled."""
    silent = logging.Logger(__name__, logging.CRITICAL)  # a malformed request gets its answer, and no traceback
    site = _Site(listener.getsockname()[1], ask)
    runner = web.AppRunner(site.application, access_log=None, logger=silent, shutdown_timeout=0.1)
    loop = asyncio.new_event_loop()
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.SockSite(runner, listener).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Site:
    """The files are read once, so no request ever names a path on the disk."""

    def __init__(self, port: int, ask: Ask) -> None:
        self._ask = ask
        self._tabs = 0
        self._hosts = [name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")]
        files = (path for path in _PAGE.iterdir() if path.suffix in _TYPES)
        self._files = {f"/{path.name}": (path.read_bytes(), _TYPES[path.suffix]) for path in files}
        self._files["/"] = self._files.pop("/index.html")
        self.application = web.Application(middlewares=[self._guard])
        self.application.add_routes([web.get("/socket", self._talk), *(web.get(at, self._file) for at in self._files)])

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site can aim its own name at this address, or send requests here from its pages."""
        host = request.headers.get("Host", "").lower()
        if host not in self._hosts:
            raise web.HTTPForbidden(text=f"The viewer answers only at http://{self._hosts[0]}/\n")
        origins = request.headers.getall("Origin", [])
        if origins != [f"http://{host}"] and (origins or request.path == "/socket"):
            raise web.HTTPForbidden(text="The viewer answers only its own page.\n")
        if request.body_exists:
            raise web.HTTPRequestEntityTooLarge(0, request.content_length or 0, text="The viewer takes no uploads.\n")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        content, kind = self._files[request.path]
        return web.Response(body=content, content_type=kind, charset="utf-8", headers=_HEADERS)

    async def _talk(self, request: web.Request) -> web.WebSocketResponse:
        """Each message is answered before the next is read, so a slow or hidden tab makes nothing pile up."""
        link = web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE, compress=False)
        await link.prepare(request)
        seen: Seen = {}
        self._tabs += 1
        try:
            if self._tabs > MOST_TABS:
                await link.close(code=WSCloseCode.TRY_AGAIN_LATER)
            with suppress(ConnectionError):
                async for received in link:
                    if received.type is not WSMsgType.TEXT:
                        raise MalformedError("a message must be text")
                    await link.send_str(await asyncio.wrap_future(self._ask(Message(received.data), seen)))
        except MalformedError as error:
            await link.close(code=WSCloseCode.POLICY_VIOLATION, message=str(error).encode()[:120])
        finally:
            self._tabs -= 1
        return link
