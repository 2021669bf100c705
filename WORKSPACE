workspace(name = "kernelworks")

load("//third_party:workspace.bzl", "kernelworks_dependencies")

kernelworks_dependencies()
