"""Serving of an aiohttp application on the loopback interface, from a background thread."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

LOOPBACK_HOST = "127.0.0.1"
_SHUTDOWN_TIMEOUT_SECONDS = 0.2


async def _shut_down_server(runner: web.AppRunner) -> None:
    await runner.cleanup()
    pending_tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in pending_tasks:
        task.cancel()
    await asyncio.gather(*pending_tasks, return_exceptions=True)


@contextmanager
def serve_application(
    application: web.Application, port: int = 0
) -> Iterator[tuple[asyncio.AbstractEventLoop, int]]:
    """Serve `application` on `port`, or on a free port if it is 0. Yield the event loop and the port."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
        asyncio.run_coroutine_threadsafe(web.TCPSite(runner, LOOPBACK_HOST, port).start(), loop).result()
        ((_, bound_port),) = runner.addresses
        yield loop, bound_port
    finally:
        asyncio.run_coroutine_threadsafe(_shut_down_server(runner), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
