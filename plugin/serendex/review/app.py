"""The review page's server."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException, Response
from fastapi.staticfiles import StaticFiles

from serendex.review.grades import GradeFile
from serendex.service.guard import Guard
from serendex.service.metrics import Metrics
from serendex_models.errors import SaveError
from serendex_models.surprise.grades import HIGHEST_GRADE

_SHOWN_CHARACTERS = 1_000


def create_app(texts: Sequence[str], file: GradeFile) -> FastAPI:
    """Shows `texts` in order, and adds their grades to `file`."""
    app = FastAPI(docs_url=None, redoc_url=None)
    app.add_middleware(Guard, hosts=(), metrics=Metrics())
    # Random keys, so that a page left open from an earlier review cannot grade the wrong text.
    by_key = {secrets.token_hex(8): text for text in texts}
    earlier = len(file.grades)

    @app.get("/texts")
    async def listed() -> Response:
        rows = [
            {"key": key, "text": text[:_SHOWN_CHARACTERS], "grade": file.grades.get(text)}
            for key, text in by_key.items()
        ]
        # json.dumps escapes a lone surrogate, which FastAPI's own encoding refuses.
        content = json.dumps({"texts": rows, "earlier": earlier, "file": str(file.path)})
        return Response(content, media_type="application/json")

    # A browser does not let another site's page send a PUT.
    @app.put("/grades/{key}", status_code=204)
    async def graded(key: str, grade: Annotated[int, Body(embed=True, ge=0, le=HIGHEST_GRADE)]) -> None:
        if key not in by_key:
            raise HTTPException(404, "this page is from an earlier review; reload it")
        try:
            file.add(by_key[key], grade)
        except SaveError as error:
            raise HTTPException(500, str(error)) from None

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
