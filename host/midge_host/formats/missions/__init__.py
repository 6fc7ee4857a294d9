"""Missions as QGroundControl and Mission Planner save them, and their way into the firmware."""

from midge_host.formats.missions.items import MissionError, MissionFile
from midge_host.formats.missions.reader import read_mission
from midge_host.formats.missions.upload import upload

__all__ = ["MissionError", "MissionFile", "read_mission", "upload"]
