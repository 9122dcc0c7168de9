"""How sensors see the scenery: rays, hits, shading and the image sensor."""
