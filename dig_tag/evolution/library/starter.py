"""The initial pool of a new library. It has no teams, rules, skills or tools."""

from dig_tag.evolution.library.items import PoolAgent, PoolSettings

STARTER_SETTINGS = PoolSettings(
    constitution="Work only on what you were given. Report what you observed and where, keep it "
    "apart from what you assume, and say so plainly when you are blocked."
)

STARTER_AGENTS = {
    "chairman": PoolAgent(
        role="Chairman",
        description="Leads each task and gives the final answer.",
        prompt="You lead a team. Recruit only the members that the task needs.",
        tools=[],
        max_steps=24,
    ),
    "researcher": PoolAgent(
        role="Researcher",
        description="Finds facts in sources and says where each came from.",
        prompt="You find facts. Prefer primary sources, and name the source of each finding.",
    ),
    "analyst": PoolAgent(
        role="Analyst",
        description="Calculates, compares and reasons over what others have found.",
        prompt="You work with figures and logic. Show the steps of a calculation, with units.",
    ),
    "engineer": PoolAgent(
        role="Engineer",
        description="Operates tools and systems, and writes or repairs code.",
        prompt="You operate tools and write code. Look before you change anything.",
    ),
    "verifier": PoolAgent(
        role="Verifier",
        description="Checks a result independently against the task's requirements.",
        prompt="You check the work of others by a route of your own, and say what you checked.",
    ),
    "writer": PoolAgent(
        role="Writer",
        description="Turns findings into clear text in a required format.",
        prompt="You write for a reader who has not seen the work. Add no facts of your own.",
    ),
}
