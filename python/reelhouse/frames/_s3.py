"""Ranged reads from S3, through botocore."""

import contextlib
import os
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import botocore.session
from botocore import UNSIGNED, exceptions
from botocore.awsrequest import AWSPreparedRequest
from botocore.config import Config
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from ._block_cache import BlockCache
from ._blocks import Check, Extent, Pending, StoredFile, ready
from ._failure import ReadError, damaged, missing
from ._prepared import Prepared

_REQUESTS_AT_ONCE = 64
_TIMEOUT_SECONDS = 60
# botocore renews credentials ten minutes or more before they expire.
_SIGNATURE_SECONDS = 60
_FIRST_WAIT_SECONDS = 0.025
# The shared generator is seeded for the training, and must not advance with the network.
_JITTER = random.SystemRandom()
_PASSING = {408, 429, 500, 502, 503, 504}
_BROKEN_LINK = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}


def _failure(error: Exception, file: StoredFile | None = None) -> ReadError:
    """It quotes nothing of a request, whose address holds a signature."""
    uri = file.uri if file else None
    if isinstance(error, exceptions.ClientError) and file:
        code = error.response.get("Error", {}).get("Code", "")
        if code in ("NoSuchKey", "404"):
            return missing(file.uri)
        if code == "InvalidRange":
            return damaged(file.uri)
        if code in _BAD_CREDENTIALS:
            message = f"S3 refuses the credentials: {code}"
            return ReadError("S3_CREDENTIALS_INVALID", message, "renew them", uri)
        if code in ("AccessDenied", "403"):
            return ReadError("PERMISSION_DENIED", "S3 denies the read", "grant s3:GetObject", uri)
        return ReadError("S3_FAILED", f"S3 answers {code}", "try again later", uri)
    if isinstance(error, _BROKEN_LINK):
        message = f"the connection to S3 keeps failing: {type(error).__name__}"
        return ReadError("NETWORK_FAILED", message, "check the network and the endpoint", uri)
    absent = isinstance(error, exceptions.NoCredentialsError)
    code = "S3_CREDENTIALS_MISSING" if absent else "S3_FAILED"
    return ReadError(code, str(error), "check the AWS settings of this process", uri)


class Bucket:
    """One process's connections. They do not survive a fork."""

    # Another request costs more than these bytes do.
    gap = 32 << 10

    def __init__(self, prepared: Prepared) -> None:
        self._bucket, _, prefix = prepared.warehouse.partition("://")[2].partition("/")
        self._prefix = prefix.strip("/") and prefix.strip("/") + "/"
        self._cache = BlockCache(f"{prepared.warehouse} {prepared.dataset}")
        self._threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "reelhouse-s3")
        try:
            self._session = session = botocore.session.Session()
            self._attempts = int(session.get_config_variable("max_attempts") or 10)
            region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
            self._client = self._connect(region or "us-east-1")
        except (exceptions.BotoCoreError, ValueError) as error:
            raise _failure(error) from None
        # Taken for good by the thread that asks for the bucket's region.
        self._may_move = threading.Lock()
        self._http = URLLib3Session(
            verify=session.get_config_variable("ca_bundle") or True,
            proxies=get_environ_proxies(self._client.meta.endpoint_url),
            timeout=_TIMEOUT_SECONDS,
            max_pool_connections=_REQUESTS_AT_ONCE,
        )
        self._address = lru_cache(4096)(self._sign)

    def _connect(self, region: str) -> Any:
        unsigned = os.environ.get("AWS_NO_SIGN_REQUEST", "").lower() == "true"
        config = Config(
            signature_version=UNSIGNED if unsigned else "s3v4",
            retries={"mode": "standard", "total_max_attempts": 1},
            max_pool_connections=_REQUESTS_AT_ONCE,
        )
        client = self._session.create_client("s3", region, config=config)
        styled = (client.meta.config.s3 or {}).get("addressing_style", "auto") != "auto"
        if styled or not client.meta.endpoint_url.endswith(f"s3.{region}.amazonaws.com"):
            return client
        # Otherwise botocore signs addresses of AWS's global host, which newer regions refuse.
        config = config.merge(Config(s3={"addressing_style": "virtual"}))
        return self._session.create_client("s3", region, config=config)

    def _follow_bucket(self) -> None:
        """The client follows a bucket to its region, but goes on signing addresses for its own."""
        if not self._may_move.acquire(blocking=False):
            return
        with contextlib.suppress(exceptions.ClientError, KeyError):
            headers = self._client.head_bucket(Bucket=self._bucket)["ResponseMetadata"][
                "HTTPHeaders"
            ]
            self._client = self._connect(headers["x-amz-bucket-region"])

    def _sign(self, client: Any, key: str, _period: float) -> str:
        target = {"Bucket": self._bucket, "Key": key}
        return str(client.generate_presigned_url("get_object", target))

    def _request(self, extent: Extent) -> bytes:
        """The client's own call takes several times the CPU of a request to a signed address."""
        key, wanted = self._prefix + extent.file.path, f"bytes={extent.start}-{extent.end - 1}"
        address = self._address(self._client, key, time.time() // _SIGNATURE_SECONDS)
        reply = self._http.send(AWSPreparedRequest("GET", address, {"Range": wanted}, None, False))
        if reply.status_code in (200, 206):
            data, covered = reply.content, reply.headers.get("Content-Range")
        elif reply.status_code in _PASSING:
            raise _passing(reply.status_code)
        else:
            # The client mends what it can, and tells what else is wrong.
            self._address.cache_clear()
            found = self._client.get_object(Bucket=self._bucket, Key=key, Range=wanted)
            data, covered = found["Body"].read(), found.get("ContentRange")
            self._follow_bucket()
        if covered and not covered.endswith(f"/{extent.file.size}"):
            raise damaged(extent.file.uri)
        return bytes(data if covered else data[extent.start : extent.end])

    def _fetch(self, extent: Extent, is_sound: Check) -> bytes:
        for attempt in range(1, self._attempts + 1):
            try:
                data = self._request(extent)
                break
            except (exceptions.BotoCoreError, exceptions.ClientError) as error:
                if attempt == self._attempts or not _may_pass(error):
                    raise _failure(error, extent.file) from None
            time.sleep(_JITTER.uniform(0, _FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 10)))
        if not is_sound(extent, data):
            raise damaged(extent.file.uri)
        self._cache.put(extent, data)
        return data

    def begin(self, extents: Sequence[Extent], is_sound: Check) -> list[Pending]:
        reads: list[Pending] = []
        for extent in extents:
            data = self._cache.get(extent)
            if data is not None and is_sound(extent, data):
                reads.append(ready(data))
            else:
                reads.append(self._threads.submit(self._fetch, extent, is_sound).result)
        return reads


def _passing(status: int) -> Exception:
    response = {"Error": {"Code": str(status)}, "ResponseMetadata": {"HTTPStatusCode": status}}
    error: Exception = exceptions.ClientError(response, "GetObject")
    return error


def _may_pass(error: Exception) -> bool:
    if isinstance(error, exceptions.ClientError):
        return error.response["ResponseMetadata"]["HTTPStatusCode"] in _PASSING
    return isinstance(error, _BROKEN_LINK)
