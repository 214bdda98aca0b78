"""The labels that rules know the meaning of. A model may have any others."""

PERSON, HEAD, CAP = "person", "head", "fake_helmet"  # A head in a cap or soft hat is both.
FLAME_HINT = "flame_hint"  # Never reported: it only tells when to ask the scene model.
CABS = ("car", "truck", "bus", "forklift")  # People sit inside these,
RIDDEN = ("bicycle", "motorcycle", "tricycle")  # and on top of these.
VEHICLES = (*CABS, *RIDDEN)
