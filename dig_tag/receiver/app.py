"""The HTTP endpoints: authorization, memory limits and status codes."""

import asyncio
import hmac
import logging
from concurrent.futures import ThreadPoolExecutor

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import StatelessLifespan

from dig_tag.errors import DigTagError
from dig_tag.receiver import protocol
from dig_tag.receiver.ingestor import SpanIngestor
from dig_tag.receiver.protocol import (
    JSON_CONTENT_TYPE,
    MAX_BODY_BYTES,
    PROTOBUF_CONTENT_TYPE,
    RequestError,
)

MAX_BUFFERED_BYTES = 2 * MAX_BODY_BYTES  # The total for all requests in progress.
REQUEST_THREAD_COUNT = 3
UPLOAD_TIMEOUT_SECONDS = 60
PROCESSING_TIMEOUT_SECONDS = 20
HEALTH_TIMEOUT_SECONDS = 3

log = logging.getLogger(__name__)


class OtlpEndpoint:
    def __init__(self, ingestor: SpanIngestor, token: str | None) -> None:
        self._ingestor, self._token = ingestor, token
        self._request_pool, self._health_pool = (
            ThreadPoolExecutor(REQUEST_THREAD_COUNT),
            ThreadPoolExecutor(1),
        )
        self._buffered_bytes = 0

    def create_app(self, lifespan: StatelessLifespan[Starlette]) -> Starlette:
        routes = [
            Route("/v1/traces", self.handle_traces, methods=["POST"]),
            Route("/health", self.handle_health),
        ]
        return Starlette(routes=routes, lifespan=lifespan)

    async def handle_traces(self, request: Request) -> Response:
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        response_type = (
            JSON_CONTENT_TYPE if content_type == JSON_CONTENT_TYPE else PROTOBUF_CONTENT_TYPE
        )
        try:
            self._authorize_request(request)
            if content_type not in (PROTOBUF_CONTENT_TYPE, JSON_CONTENT_TYPE):
                raise RequestError(
                    415, f"Content-Type must be {PROTOBUF_CONTENT_TYPE} or {JSON_CONTENT_TYPE}"
                )
            rejected = await self._receive_spans(request, content_type)
        except RequestError as error:
            headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}
            body = protocol.encode_failure(error, response_type)
            return Response(body, error.status, headers.get(error.status), response_type)
        return Response(protocol.encode_success(rejected, response_type), media_type=response_type)

    async def handle_health(self, _: Request) -> Response:
        ingestor = self._ingestor
        try:
            probe = asyncio.wrap_future(self._health_pool.submit(ingestor.db.verify_connectivity))
            await asyncio.wait_for(probe, HEALTH_TIMEOUT_SECONDS)
        except DigTagError, TimeoutError:
            return JSONResponse({"status": "database unavailable"}, 503)
        counts = {"spans": ingestor.received_span_count, "redacted": ingestor.redacted_secret_count}
        return JSONResponse({"status": "ok", **counts, "backlog": ingestor.backlog.count_spans()})

    def _authorize_request(self, request: Request) -> None:
        if self._token is not None:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(token.strip().encode("latin-1"), self._token.encode())
            if scheme.lower() != "bearer" or not matches:
                raise RequestError(401, "send the header `Authorization: Bearer TOKEN`")
        elif "origin" in request.headers:  # Any web page can reach a loopback port.
            raise RequestError(403, "requests from web pages need a token; set DIG_TAG_TOKEN")

    async def _receive_spans(self, request: Request, content_type: str) -> list[str]:
        body = bytearray()
        try:
            async with asyncio.timeout(UPLOAD_TIMEOUT_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._buffered_bytes += len(chunk)
                    if len(body) > MAX_BODY_BYTES:
                        raise protocol.create_size_error()
                    if self._buffered_bytes > MAX_BUFFERED_BYTES:
                        raise RequestError(503, "too many requests are in progress")
            encoding = request.headers.get("content-encoding", "").strip().lower()
            future = self._request_pool.submit(self._store_spans, body, content_type, encoding)
            return await asyncio.wait_for(asyncio.wrap_future(future), PROCESSING_TIMEOUT_SECONDS)
        except TimeoutError, ClientDisconnect:
            raise RequestError(503, "the request timed out") from None
        # Exporters retry after 503, and drop the batch after 500.
        except DigTagError as error:
            log.warning("responded with 503: %s", error)
            raise RequestError(503, "the spans could not be stored; try again") from None
        finally:
            self._buffered_bytes -= len(body)

    def _store_spans(self, body: bytearray, content_type: str, encoding: str) -> list[str]:
        batch = protocol.decode_request(bytes(body), content_type, encoding)
        if batch.spans:
            self._ingestor.accept_spans(batch.spans)
        return batch.rejected
