from sessionproof.frameworks import strands
from strands.session import FileSessionManager

strands.serve(
    lambda place, key: FileSessionManager(key, str(place.dir)), name="mine", durability="process"
)
