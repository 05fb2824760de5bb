export function useLook(environments: string[], colours: object): void;
