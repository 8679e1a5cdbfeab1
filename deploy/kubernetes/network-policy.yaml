# Closes the network of Berth's pods in one namespace:
#   kubectl -n NAMESPACE apply -f network-policy.yaml
# They need none. Commands, files and the proxy for terminal.network_allow all
# use the stream that the API server carries.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: berth
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: berth
  policyTypes: [Ingress, Egress]
