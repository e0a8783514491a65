"""Performs native records through the public methods of a recorder."""

from dig_tag.live import Feedback


def perform_record(run, activations, record):
    """Return the result of the method for `record`. `activations` maps ids to activations."""
    match record["record"]:
        case "agent":
            return run.add_agents(record["name"])
        case "inject":
            event = record["event"]
            options = {key: event.get(key) for key in ("origin", "metadata")}
            return run.inject(event["payload"], record.get("to", ()), **options)
        case "route":
            return run.route(record["event"], record["to"], record.get("executor", "runtime"))
        case "task":
            options = record["spec"] | record.get("version", {})
            return run.inject_task(state=record.get("state"), to=record.get("to", ()), **options)
        case "start":
            activation = run.activation(
                record["agent"], record.get("inputs"), metadata=record.get("metadata")
            )
            activations[activation.id] = activation
            return activation
        case "end":
            error = record.get("error")
            error = error and type(error["type"], (Exception,), {})(error["message"])
            return activations[record["activation"]].end(error)
        case "call":
            return perform_call(activations[record["activation"]], record)
    return None


def perform_call(activation, record):
    args = record.get("args", {})
    match record["tool"]:
        case "open":
            return activation.open(state=args.get("state"), **args["spec"])
        case "edit":
            return activation.edit(args["task"], **args["spec"])
        case "update":
            return activation.update(args["task"], args["state"])
        case "split":
            return activation.split(args["task"], [flatten_part(part) for part in args["parts"]])
        case "join":
            return activation.join(args["tasks"], **flatten_part(args))
        case "close":
            return activation.close(args["identity"])
        case "attach":
            return activation.attach(args["target"], args.get("payload"), source=args.get("source"))
        case "observe":
            return activation.observe()
        case "send":
            return activation.send(args["event"], args["to"])
        case tool:
            results = [
                Feedback(event["payload"], event.get("origin"), event.get("metadata"))
                for event in record.get("returned", ())
            ]
            error = record.get("error", {}).get("message")
            return activation.call(tool, args, *results, error=error)


def flatten_part(part):
    return part["spec"] | {"state": part.get("state"), "identity": part.get("identity")}
