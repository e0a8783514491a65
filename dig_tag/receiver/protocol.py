"""The bodies of OTLP/HTTP requests and responses, in protobuf and in JSON."""

import gzip
import io
import json
import zlib

from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from dig_tag.errors import BadInput
from dig_tag.loaders.spans import otlp
from dig_tag.loaders.spans.span import SpanBatch

PROTOBUF_CONTENT_TYPE, JSON_CONTENT_TYPE = "application/x-protobuf", "application/json"
MAX_BODY_BYTES = 64 * 2**20  # After decompression.
_RPC_CODES_BY_STATUS = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    503: code_pb2.UNAVAILABLE,
}


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def create_size_error() -> RequestError:
    return RequestError(
        413, f"a request may hold {MAX_BODY_BYTES >> 20} MiB unpacked; send smaller batches"
    )


def decode_request(body: bytes, content_type: str, encoding: str) -> SpanBatch:
    if encoding not in ("", "identity", "gzip"):
        raise RequestError(415, f"Content-Encoding must be gzip or none, not {encoding!r:.40}")
    try:
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            raise create_size_error()
        if content_type == PROTOBUF_CONTENT_TYPE:
            return otlp.read_protobuf_request(body)
        return otlp.read_json_request(json.loads(body or b"{}"))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RequestError(400, f"damaged gzip data ({error})") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(400, f"invalid JSON ({error})") from None
    except BadInput as error:
        raise RequestError(400, str(error)) from None


def encode_success(rejected: list[str], content_type: str) -> bytes:
    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = len(rejected)
        response.partial_success.error_message = "; ".join(rejected[:5])
    return _encode_message(response, content_type)


def encode_failure(error: RequestError, content_type: str) -> bytes:
    code = _RPC_CODES_BY_STATUS.get(error.status, code_pb2.INVALID_ARGUMENT)
    return _encode_message(status_pb2.Status(code=code, message=str(error)), content_type)


def _encode_message(message: Message, content_type: str) -> bytes:
    if content_type == PROTOBUF_CONTENT_TYPE:
        return message.SerializeToString()
    return json_format.MessageToJson(message, indent=None).encode()
