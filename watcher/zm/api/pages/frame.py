"""What surrounds every page: the choice of project, and the memories that the latest actions name."""

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json


class Frame(BaseModel):
    named: list[str] = []


@operation(in_project=False)
def page_frame(context: Context, request: Frame) -> Json:
    scope = ViewerScope(context)
    own = scope.core.projects.find(context.place)
    named = {each: scope.other(each) for each in request.named}
    return {"choices": scope.choices_of_project(), "named": named, "own_project": own.id}
