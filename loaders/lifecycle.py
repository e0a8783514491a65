"""The request, job and reply lifecycle, shared by the built-in loaders and third-party ones.

    request:  asked        ->  answered or failed
    job:      in_progress  ->  completed, failed or cancelled

A loader decides when each transition happens and when an event arrives. This module decides
which task operations, states and deliveries represent the transition.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, override

from dig_tag.loaders.builder import Context, RunBuilder
from dig_tag.loaders.todos import TodoItem
from dig_tag.loaders.tools import TaskTools
from dig_tag.model.records import Call, Failure, Header, Object

type JobStatus = Literal["completed", "failed", "cancelled"]


class JobDelegation(NamedTuple):
    """One job that a call delegates.

    Attributes:
        assignee: The context that does the job.
        goal: The goal of the job's task.
        event: The id of the event to send to `assignee` as a `delegation`. With None, the loader
            sends the event itself.
        task: The id of the job's task. The default is derived from the call's id.
    """

    assignee: LifecycleContext
    goal: Any
    event: str | None = None
    task: str | None = None


class LifecycleBuilder(RunBuilder):
    """A `RunBuilder` whose contexts work on requests and jobs.

    Args:
        header: The run's first record.

    Raises:
        BadInput: The user's `tools.toml` is unreadable or invalid.
    """

    def __init__(self, header: Header) -> None:
        super().__init__(header)
        self.tools = TaskTools(self.tasks)
        self.todos = self.tools.todos
        self.subtasks = self.todos.subtasks
        # Task ids and goals by assignee. A task operation needs a call, and a user makes none.
        self._unopened_requests: dict[LifecycleContext | None, list[tuple[str, Any]]] = {}

    @override
    def context(self, id: str, agent: str, **start: Any) -> LifecycleContext:
        return LifecycleContext(self, id, self.add_agent(agent), start)

    def add_request(self, task: str, goal: Any, assignee: LifecycleContext | None = None) -> None:
        """Add a user's request. The next call of `assignee` opens its task.

        Args:
            task: The id of the request's task.
            goal: What the user asked for.
            assignee: The context that works on the request. With None, the next call of any
                context opens the task, and the loader sets `request` on the contexts itself.
        """
        self._unopened_requests.setdefault(assignee, []).append((task, goal))
        if assignee:
            assignee._assign_request(task)


class LifecycleContext(Context):
    """A context that can be assigned a request or a job.

    Attributes:
        request: The id of the request that the context can answer.
        job: The id of the job that the context was last assigned.
        delegator: The name of the agent that delegated `job`.
        subtask_group: Contexts with the same value pool the to-dos and jobs that they create, and
            the next answer or job result from any of them joins the finished ones. The default
            is the context's id. With None, only an answer joins them.
    """

    run: LifecycleBuilder

    def __init__(
        self, run: LifecycleBuilder, id: str, agent: str, start_fields: dict[str, Any]
    ) -> None:
        super().__init__(run, id, agent, start_fields)
        self.request: str | None = None
        self.job: str | None = None
        self.delegator: str | None = None
        self.subtask_group: str | None = id
        self._turn_requests: list[str] = []
        self._is_request_answered = False
        self._job_result: str | None = None

    @property
    def assignment(self) -> str | None:
        """The id of the job, or else of the request. It is the parent of new subtasks."""
        return self.job or self.request

    def select_task(self) -> None:
        """Attribute subsequent calls to the to-do in progress, or else to the assignment."""
        self.task = self.run.todos.find_active_todo(self.id, self.agent) or self.assignment

    def apply_task_tool(self, call: Call, result: Any = None) -> bool:
        """Add the task operations of a call to a to-do tool. Other calls are left unchanged.

        Args:
            call: A tool call of this context.
            result: The tool's result, as text or as a JSON value.

        Returns:
            Whether `tools.toml` lists the tool.
        """
        is_task_tool = self.run.tools.apply(self, call, result, self.assignment, self.subtask_group)
        if is_task_tool:
            self.select_task()
        return is_task_tool

    def open_assignment(self, call: Call, goal: Any) -> None:
        """Open the assignment with `goal`, when no `add_request` or `delegate_jobs` created it."""
        if self.job:
            self.run.tasks.open(call, self.job, goal, {"status": "in_progress"}, "job")
        elif self.request:
            self._open_request(call, self.request, goal)

    def report_progress(self, call: Call, details: Object) -> None:
        """Set the state of the request, if there is one, to `in_progress` with `details`."""
        if self.request:
            self.run.tasks.update(call, self.request, {"status": "in_progress"} | details)

    def answer_request(
        self,
        call: Call,
        answer: str | None,
        *,
        error: Failure | None = None,
        parts: Sequence[str] = (),
    ) -> None:
        """Answer the request, if there is one, and join the finished subtasks into it.

        Earlier requests of the same turn get the same answer.

        Args:
            call: The call that produced the answer.
            answer: The answer's text, or None if the source has none.
            error: Why the request failed. It replaces `answer`.
            parts: The ids of other tasks to join.
        """
        if self.request:
            state: Object = {"status": "answered"}
            if error:
                state = {"status": "failed", "error": error.message or error.type}
            elif answer is not None:
                state["answer"] = answer
            for earlier_request in self._turn_requests[:-1]:
                self.run.tasks.update(call, earlier_request, state)
            finished = self.run.subtasks.pop_finished(self.subtask_group)
            self.run.tasks.join(call, self.request, [*parts, *finished], state)
            self._is_request_answered = True
        self.end_turn()

    def end_turn(self) -> None:
        """Exclude the requests received so far from the answer to any later request."""
        self._turn_requests.clear()

    def delegate_jobs(
        self, call: Call, delegations: Sequence[JobDelegation], *, join_results: bool = True
    ) -> None:
        """Send each delegation's event, split the jobs from the assignment, and assign them.

        Args:
            call: The delegating call.
            delegations: The jobs.
            join_results: Whether this context's answer or result joins the finished jobs. With
                False, the loader selects them itself and passes them as `parts`.
        """
        subtasks, definitions = self.run.subtasks, []
        for assignee, goal, event, task in delegations:
            if event is not None:
                self.run.send(call, event, [assignee.agent], "delegation")
            task = task or subtasks.generate_ids(call, "job", 1)[0]
            definitions.append((task, goal, {"status": "in_progress", "owner": assignee.agent}))
            if join_results:
                subtasks.add_to_group(task, self.subtask_group)
        subtasks.create_subtasks(call, self.assignment, definitions, "job")
        for delegation, (task, _, _) in zip(delegations, definitions, strict=True):
            delegation.assignee.assign_job(task, self.agent)

    def assign_job(self, task: str, delegator: str | None) -> None:
        """Make the job or to-do `task` this context's job, with replies going to `delegator`."""
        self.job = self.task = task
        self.delegator, self._job_result = delegator, None

    def finish_job(
        self,
        call: Call,
        result: str | None,
        status: JobStatus = "completed",
        *,
        error: Failure | None = None,
        parts: Sequence[str] = (),
    ) -> None:
        """Record the result of the job, if there is one, and join the finished subtasks into it.

        The job stays assigned, so a later result replaces this one.

        Args:
            call: The call that produced the result.
            result: The result's text. If it is empty, an earlier result of the job is kept.
            status: The job's final status. A to-do keeps its own, which only to-do tools change.
            error: Why the job failed. It replaces `result` and `status`.
            parts: The ids of other tasks to join.
        """
        run, job = self.run, self.job
        if job is None:
            return
        finished = run.subtasks.pop_finished(self.subtask_group) if self.subtask_group else []
        joined = [task for task in (*parts, *finished) if task != job]
        previous_head = run.tasks.heads[job]
        if previous_head.kind == "todo":
            run.todos.update_item(call, self.id, job, TodoItem(result=result), joined)
            return
        state: Object = {"status": status, "owner": self.agent}
        self._job_result = result or self._job_result
        if error:
            state |= {"status": "failed", "error": error.message or error.type}
        elif self._job_result:
            state["result"] = self._job_result
        run.tasks.join(call, job, joined, state)
        if run.tasks.heads[job] is not previous_head:  # A repeated result is not joined again.
            run.subtasks.apply_status(call, job)

    def send_reply(self, call: Call, event: str) -> None:
        """Send the event with the id `event` to the delegator, if there is one, as a `reply`."""
        if self.delegator is not None:
            self.run.send(call, event, [self.delegator], "reply")

    def _assign_request(self, task: str) -> None:
        if self._is_request_answered:
            # A to-do that the answered request left in progress is not part of the new request.
            self.run.todos.clear_active_todos(self.id)
        self.request = self.task = task
        self.job, self._is_request_answered = None, False
        self._turn_requests.append(task)

    def _open_request(self, call: Call, task: str, goal: Any) -> None:
        self.run.tasks.open(call, task, goal, {"status": "asked"}, "request")

    @override
    def _append_call(self, call: Call) -> None:
        self.run.records.append(call)
        if unopened := self.run._unopened_requests:
            for task, goal in (*unopened.pop(None, ()), *unopened.pop(self, ())):
                self._open_request(call, task, goal)
