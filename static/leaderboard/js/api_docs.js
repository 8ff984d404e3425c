const domNode = document.getElementById("api");
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  tryItOutEnabled: true,
  // Its default is a service on the internet.
  validatorUrl: null,
  requestInterceptor(request) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = domNode.dataset.csrf;
    return request;
  },
});
