# Releases, made from the last commit and left in build/.

DIST_NAME = $(EXTNAME)-$(EXTVERSION)
DEB_PACKAGES = git build-essential debhelper postgresql-server-dev-all

# PGXN takes a zip file with META.json at its top.
dist:
	@mkdir -p build
	sed 's/@VERSION@/$(EXTVERSION)/' tools/packaging/META.json.in > build/META.json
	git archive --prefix=$(DIST_NAME)/ --add-file=build/META.json --output=build/$(DIST_NAME).zip HEAD

deb:
	@tools/require $(DEB_PACKAGES)
	tools/packaging/build-deb $(EXTVERSION)

.PHONY: dist deb
