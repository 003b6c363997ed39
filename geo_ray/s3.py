"""S3 and its likes, with patience for passing errors and one plain line for the others."""

import os
from typing import Any

from botocore.exceptions import BotoCoreError, NoCredentialsError, ParamValidationError
from fsspec.asyn import sync_wrapper
from s3fs import S3FileSystem

from geo_ray.errors import Outage, UsageError

# Each request's tries, with growing pauses. The first request gives up sooner, in case the endpoint is mistyped.
TRIES, FIRST_TRIES = 10, 5


class S3(S3FileSystem):
    async def _call_s3(self, method: str, *defaults: dict, **request: Any) -> Any:
        where = f"s3://{request.get('Bucket')}/{request.get('Key') or request.get('Prefix', '')}"
        try:
            return await super()._call_s3(method, *defaults, **request)
        except NoCredentialsError as error:
            raise UsageError(
                f"No credentials were found for {where}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from error
        except PermissionError as error:
            raise UsageError(f"The credentials were refused for {where}: {error}") from error
        except ParamValidationError as error:
            raise UsageError(f"{where} is no valid S3 address.") from error
        except FileNotFoundError:
            raise
        except (BotoCoreError, OSError) as error:
            raise Outage(f"S3 failed at {where}: {error}") from error

    call_s3 = sync_wrapper(_call_s3)


def open_s3(url: str) -> tuple[S3, str]:
    """The file system and the path. A missing bucket is an error, where s3fs would take it for an empty one."""
    path = S3._strip_protocol(url)
    bucket, _, key = path.partition("/")
    try:
        _connect(FIRST_TRIES).call_s3("list_objects_v2", Bucket=bucket, Prefix=key.partition("*")[0], MaxKeys=1)
    except FileNotFoundError as error:
        raise UsageError(f"There is no bucket s3://{bucket}.") from error
    return _connect(TRIES), path


def _connect(tries: int) -> S3:
    # The endpoint travels with the file system, so that a cluster's workers reach the same server. Keys never do.
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
    retries = {"mode": "standard", "total_max_attempts": tries}
    # Other processes write what this one lists.
    return S3(endpoint_url=endpoint, config_kwargs={"retries": retries}, use_listings_cache=False)
